package main

// This file keeps go vet's cache from changing the verdict.
//
// Go 1.26 and 1.27.0 cache a package's result under one key, whether the package was
// named or only imported. Checking an importer first would store "no reports" for the
// package, and naming it later would pass. There are two ways around that:
//
//   - A package that the user can edit is checked in full even when it is only
//     imported, so its result is the same either way.
//   - A command that may name any other package gets cache entries of its own.

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/unitchecker"
)

// go vet hashes its tool's flags into the cache key. Nothing else reads this one.
var _ = flag.String("cachekey", "", "keep the results apart from those of other commands (internal)")

// withCacheKey gives args a cache key of their own if they may name a package that
// checkEditableImport leaves alone: one named by its import path, or any under -diff.
func withCacheKey(args []string) ([]string, error) {
	needsKey := func(arg string) bool {
		return arg == "-diff" || !strings.HasPrefix(arg, "-") && (!strings.HasPrefix(arg, ".") || downloaded(arg))
	}
	if !slices.ContainsFunc(args, needsKey) {
		return args, nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return slices.Insert(args, 0, "-cachekey="+dir+" "+strings.Join(args, " ")), nil
}

// checkEditableImport amends go vet's request, which ends args, so that a package that
// is only imported is checked in full if the user can edit it. Fixes are left to the
// packages that are named.
func checkEditableImport(args []string) error {
	path := args[len(args)-1]
	if !strings.HasSuffix(path, ".cfg") || slices.Contains(args, "-fix") {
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
	if !request.VetxOnly || !editable(request) {
		return nil
	}
	request.VetxOnly = false
	data, err = json.Marshal(request)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// editable reports whether the package is in the user's own module, in a workspace, or
// in a directory that replaces a module.
func editable(request unitchecker.Config) bool {
	module := request.Module
	if module == nil { // Go 1.26
		module = &analysis.Module{Path: request.ModulePath, Version: request.ModuleVersion}
	}
	if module.Path == "" || module.Path == "std" {
		return false
	}
	return module.Version == "" || !downloaded(request.Dir)
}

var downloadDirs = regexp.MustCompile(`@v\d+\.\d+\.\d+|/vendor/`)

// downloaded reports whether dir is in a vendor directory or in the module cache, where
// the directory of each module ends in its version.
func downloaded(dir string) bool {
	return downloadDirs.MatchString(filepath.ToSlash(dir))
}
