package brewvet

import (
	"go/types"
	"regexp"
)

// named gives the defined type that t is or points to, or nil.
func named(t types.Type) *types.Named {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	defined, _ := types.Unalias(t).(*types.Named)
	return defined
}

// structOf gives the struct that t is or points to, or nil.
func structOf(t types.Type) *types.Struct {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	fields, _ := t.Underlying().(*types.Struct)
	return fields
}

func isFunc(t types.Type) bool {
	_, ok := t.Underlying().(*types.Signature)
	return ok
}

func isMap(t types.Type) bool {
	_, ok := t.Underlying().(*types.Map)
	return ok
}

// isReference reports whether a copy of a value of type t shares its memory.
func isReference(t types.Type) bool {
	_, isPointer := t.Underlying().(*types.Pointer)
	return isPointer || isMap(t)
}

func isError(t types.Type) bool {
	return t != nil && types.Identical(t, types.Universe.Lookup("error").Type())
}

// hasMethod reports whether a variable of type t has the exported method.
func hasMethod(t types.Type, name string) bool {
	found, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	_, ok := found.(*types.Func)
	return ok
}

func typesOf(tuple *types.Tuple) []types.Type {
	var list []types.Type
	for v := range tuple.Variables() {
		list = append(list, v.Type())
	}
	return list
}

// localName names obj within its package: "Sleep", "WaitGroup.Wait".
func localName(obj types.Object) string {
	if fn, ok := obj.(*types.Func); ok && fn.Signature().Recv() != nil {
		if receiver := named(fn.Signature().Recv().Type()); receiver != nil {
			return receiver.Obj().Name() + "." + fn.Name()
		}
	}
	return obj.Name()
}

// displayName names fn in a message: "sync.WaitGroup.Wait".
func displayName(fn *types.Func) string {
	if fn.Pkg() == nil {
		return localName(fn)
	}
	return fn.Pkg().Name() + "." + localName(fn)
}

// methodName is displayName for a method of t, which its package may have
// promoted from a type that users never see: "net.TCPConn.Read".
func methodName(t types.Type, method *types.Func) string {
	if defined := named(t); defined != nil && defined.Obj().Pkg() == method.Pkg() {
		return method.Pkg().Name() + "." + defined.Obj().Name() + "." + method.Name()
	}
	return displayName(method)
}

// A nameSet is a set of declarations: for each import path, a pattern that
// their local names match.
type nameSet map[string]*regexp.Regexp

func newNameSet(patterns map[string]string) nameSet {
	set := nameSet{}
	for path, pattern := range patterns {
		set[path] = regexp.MustCompile("^(" + pattern + ")$")
	}
	return set
}

func namesIn(path, pattern string) nameSet {
	return newNameSet(map[string]string{path: pattern})
}

func (s nameSet) has(obj types.Object) bool {
	if obj == nil || obj.Pkg() == nil {
		return false
	}
	pattern := s[obj.Pkg().Path()]
	return pattern != nil && pattern.MatchString(localName(obj))
}

// hasFunc is has for a function that may be nil.
func (s nameSet) hasFunc(fn *types.Func) bool {
	return fn != nil && s.has(fn)
}

// hasType reports whether t is, or points to, a type in the set.
func (s nameSet) hasType(t types.Type) bool {
	defined := named(t)
	return defined != nil && s.has(defined.Obj())
}
