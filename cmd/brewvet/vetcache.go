package main

import (
	"encoding/json"
	"go/build"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis/unitchecker"
)

// reportInDependency keeps a false pass out of go vet's cache.
//
// Go 1.26 caches a package's result under one key, whether the package was named
// or only imported. Checking an importer first would store "no reports" for it,
// and naming it later would pass. So an imported package of the user's own
// module is checked in full, by amending the request that ends args. One with
// tests of its own needs no such care: naming it checks it with them, under
// another key. Nor does applying fixes, whose result is cached apart.
func reportInDependency(args []string) error {
	path := args[len(args)-1]
	if !strings.HasSuffix(path, ".cfg") || slices.Contains(args, "-fix") && !slices.Contains(args, "-diff") {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var request unitchecker.Config
	if err := json.Unmarshal(data, &request); err != nil {
		return err
	}
	ownModule := request.ModulePath != "" && request.ModuleVersion == ""
	if !request.VetxOnly || !ownModule {
		return nil
	}
	if pkg, err := build.ImportDir(request.Dir, 0); err == nil && len(pkg.TestGoFiles) > 0 {
		return nil
	}
	request.VetxOnly = false
	data, err = json.Marshal(request)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
