package brewvet

// What a method is taken to do when nothing is known but its interface.

import (
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

var (
	// clientTypes names the type that an interface stands for when one of its
	// methods has that type's name and signature, by the package of its result.
	clientTypes = map[string]string{"net": "Dialer", "net/http": "Client", "database/sql": "DB"}

	// telemetry lists the packages whose interfaces take a context only for its values.
	telemetry = regexp.MustCompile(`^(log/slog|go\.opentelemetry\.io/otel/(trace|metric|log|propagation))(/|$)`)

	// streamMethods lists the methods of a gRPC stream that wait for the peer.
	streamMethods = regexp.MustCompile(`^(Send|Recv)(Msg)?$|^(Header|CloseAndRecv|SendAndClose)$`)
)

// waitsBehindInterface reports whether a method of the interface t is taken to block.
func waitsBehindInterface(t types.Type, method *types.Func) bool {
	sig := method.Signature()
	switch {
	case fiberParam(sig) != nil || method.Pkg() == nil || telemetry.MatchString(method.Pkg().Path()):
		return false
	case hasMethod(t, "SendMsg") && hasMethod(t, "RecvMsg"):
		return streamMethods.MatchString(method.Name())
	case method.Name() == "Commit" || method.Name() == "Rollback":
		// A transaction ends where it does the rest of its work.
		return slices.ContainsFunc(typeutil.IntuitiveMethodSet(t, nil), func(sibling *types.Selection) bool {
			return waitsWithContext(sibling.Type().(*types.Signature))
		})
	}
	return waitsWithContext(sig)
}

// waitsWithContext reports whether sig takes a context and can fail. A method that
// cannot, such as a logger's or a tracer's, wants the context for its values.
func waitsWithContext(sig *types.Signature) bool {
	takesContext := slices.ContainsFunc(typesOf(sig.Params()), contextType.hasType)
	return takesContext && slices.ContainsFunc(typesOf(sig.Results()), carriesError) &&
		!slices.ContainsFunc(typesOf(sig.Results()), contextType.hasType)
}

// carriesError reports whether t is an error, or a result that keeps one for later,
// as a database's row does.
func carriesError(t types.Type) bool {
	return isError(t) || hasMethod(t, "Err") && !contextType.hasType(t) || hasMethod(t, "Scan")
}

// clientMethod gives the method of *http.Client, *sql.DB or *net.Dialer that
// an interface's method is modelled on, or else the method itself.
func clientMethod(method *types.Func) *types.Func {
	results := method.Signature().Results()
	if results.Len() == 0 {
		return method
	}
	result := named(results.At(0).Type())
	if result == nil || result.Obj().Pkg() == nil {
		return method
	}
	pkg := result.Obj().Pkg()
	if client := pkg.Scope().Lookup(clientTypes[pkg.Path()]); client != nil {
		model, _, _ := types.LookupFieldOrMethod(client.Type(), true, pkg, method.Name())
		if model, ok := model.(*types.Func); ok && types.Identical(model.Type(), method.Type()) {
			return model
		}
	}
	return method
}
