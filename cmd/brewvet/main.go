// Brewvet reports misuse of brew's fibers, handles and events.
//
// Usage:
//
//	brewvet [flags] [packages]
//	go vet -vettool=$(which brewvet) [flags] [packages]
//
// The first form runs the second, so both take go vet's flags (-fix, -diff,
// -json, -tags) and use its cache. With -test=false, test files are not reported.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/brew/brew/brewvet"
)

const usage = `usage: brewvet [flags] [packages]

	-fix         apply the suggested fixes; with -diff, print them instead
	-json        print the reports as JSON
	-test=false  leave out reports in test files

Build flags such as -tags work as they do for go vet.

brewvet: %s
`

var reportTests = flag.Bool("test", true, "report in test files too")

func main() {
	log.SetFlags(0)
	log.SetPrefix("brewvet: ")
	args := os.Args[1:]
	switch {
	case calledByVet(args):
		if err := checkEditableImport(args); err != nil {
			log.Fatal(err)
		}
		analyzer := *brewvet.Analyzer
		analyzer.Run = runFiltered
		unitchecker.Main(&analyzer)
	case len(args) > 0 && slices.Contains([]string{"help", "-h", "-help", "--help"}, args[0]):
		fmt.Printf(usage, brewvet.Analyzer.Doc)
	default:
		err := runVet(args)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			os.Exit(exit.ExitCode())
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

// calledByVet recognizes the three requests of go vet to its tool: for its
// version, for its flags, and to check the package that a file describes.
func calledByVet(args []string) bool {
	if len(args) == 0 {
		return false
	}
	last := args[len(args)-1]
	return last == "-V=full" || last == "-flags" || strings.HasSuffix(last, ".cfg")
}

// runVet has go vet drive this program. Loading the packages here would mean
// checking every dependency from source on every run.
func runVet(args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args, err = withCacheKey(args)
	if err != nil {
		return err
	}
	vet := exec.Command("go", append([]string{"vet", "-vettool=" + self}, args...)...)
	vet.Stdout = os.Stdout
	reports, err := vet.StderrPipe()
	if err != nil {
		return err
	}
	if err := vet.Start(); err != nil {
		return err
	}
	printOnce(reports)
	return vet.Wait()
}

var positioned = regexp.MustCompile(`^\S.*:\d+:\d+: `)

// printOnce copies go vet's output, less the repeats of a report. A package is checked
// twice if it has tests and is imported too.
func printOnce(reports io.Reader) {
	printed := map[string]bool{}
	lines := bufio.NewReader(reports)
	for {
		line, err := lines.ReadString('\n')
		if !printed[line] {
			fmt.Fprint(os.Stderr, line)
		}
		if err != nil {
			return
		}
		printed[line] = positioned.MatchString(line)
	}
}

func runFiltered(pass *analysis.Pass) (any, error) {
	filtered := *pass
	filtered.Report = func(diagnostic analysis.Diagnostic) {
		if *reportTests || !strings.HasSuffix(pass.Fset.File(diagnostic.Pos).Name(), "_test.go") {
			pass.Report(diagnostic)
		}
	}
	return brewvet.Analyzer.Run(&filtered)
}
