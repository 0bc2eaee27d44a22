package brew

// Generic code is compiled in the package that uses it, which can inline a call
// into brew's internal packages only if this package has inlined it too. These
// instantiations see to that; the linker drops them.
var _ = []any{(*Chan[int]).Recv, (*Group[int]).Go, Start[int]}
