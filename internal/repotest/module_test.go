package repotest

import (
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
)

func TestCoreNeedsOnlyTheStandardLibraryAndSys(t *testing.T) {
	for _, platform := range []string{"linux/amd64", "darwin/arm64", "windows/amd64", "js/wasm"} {
		goos, goarch, _ := strings.Cut(platform, "/")
		sh := shell{t, root, []string{"GOOS=" + goos, "GOARCH=" + goarch}}
		packages := sh.run("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".", "./inbox")
		wantText(t, packages, modulePath+"/internal/sched")
		for pkg := range strings.FieldsSeq(packages) {
			if !within(pkg, modulePath) && !within(pkg, "golang.org/x/sys") {
				t.Errorf("on %s, brew and inbox compile in %s", platform, pkg)
			}
		}
	}
}

// Users' builds ignore a replace directive, and go install refuses one.
func TestModuleReplacesNothing(t *testing.T) {
	file, err := modfile.Parse("go.mod", []byte(read(t, "go.mod")), nil)
	check(t, err)
	for _, replace := range file.Replace {
		t.Errorf("go.mod replaces %s with %s", replace.Old, replace.New)
	}
}

func TestSocketsAreRefusedOnWebAssembly(t *testing.T) {
	skipUnlessSlow(t)
	for _, goos := range []string{"js", "wasip1"} {
		t.Run(goos, func(t *testing.T) {
			output := shell{t, root, []string{"GOOS=" + goos, "GOARCH=wasm"}}.fail("go", "build", "./brewnet")
			wantText(t, output, "WebAssembly")
			wantText(t, output, "sockets")
		})
	}
}
