package tests

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brew/brew"
	. "github.com/brew/brew/internal/fixture"
	"github.com/brew/brew/internal/testkit"
)

// runToGoexit runs main, and checks that Run ends its goroutine.
func runToGoexit(t *testing.T, log *testkit.Log, main func(*brew.Fiber) error) {
	t.Helper()
	ended := make(chan any)
	go func() {
		defer func() { ended <- recover() }()
		t.Errorf("Run returned %v", brew.Run(context.Background(), main, log.Option()))
	}()
	testkit.Equal(t, <-ended, nil)
}

// goexits call runtime.Goexit from each place where user code runs.
var goexits = map[string]func(*brew.Fiber){
	"body": func(*brew.Fiber) { runtime.Goexit() },
	"nested scopes": func(f *brew.Fiber) {
		_ = f.Contained(func() error {
			return f.Shield(func() error {
				f.Brew(testkit.Forever)
				runtime.Goexit()
				return nil
			})
		})
	},
	"cleanup": func(f *brew.Fiber) { f.Defer(runtime.Goexit) },
	"cleanup of a nested scope": func(f *brew.Fiber) {
		_ = f.Scope(func() error {
			f.Defer(runtime.Goexit)
			return nil
		})
	},
	"cleanup under a cancel": func(f *brew.Fiber) {
		_ = f.Timeout(0, func() error {
			f.Defer(runtime.Goexit)
			return testkit.Forever(f)
		})
	},
	"body and every cleanup": func(f *brew.Fiber) {
		f.Defer(runtime.Goexit)
		f.Defer(runtime.Goexit)
		_ = f.Scope(func() error {
			f.Defer(runtime.Goexit)
			f.Defer(runtime.Goexit)
			runtime.Goexit()
			return nil
		})
	},
	"under a parking defer": func(f *brew.Fiber) {
		defer f.Sleep(Tick)
		runtime.Goexit()
	},
	"Mutex": func(f *brew.Fiber) { brew.NewMutex(0).With(f, func(*int) { runtime.Goexit() }) },
	"Blocking": func(f *brew.Fiber) {
		_ = f.Blocking(func(context.Context) error {
			runtime.Goexit()
			return nil
		})
	},
	"drain": func(f *brew.Fiber) {
		_ = f.Timeout(Tick, func() error {
			return f.Graceful(Tick, runtime.Goexit, func() error { return testkit.Forever(f) })
		})
	},
	"cleanup after too many recoveries": func(f *brew.Fiber) {
		f.Defer(runtime.Goexit)
		_ = WithCancelPending(f, func() error {
			for {
				testkit.Recovered(f.Yield)
			}
		})
	},
}

func TestGoexitCancelsEverythingAndEndsTheCallerOfRun(t *testing.T) {
	for name, exit := range goexits {
		t.Run(name, func(t *testing.T) {
			testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
				synctest.Test(t, func(t *testing.T) {
					var cleaned atomic.Int32
					withCleanup := func(body func(*brew.Fiber) error) func(*brew.Fiber) error {
						return func(f *brew.Fiber) error {
							f.Defer(func() {
								f.Sleep(Tick)
								cleaned.Add(1)
							})
							return body(f)
						}
					}
					runToGoexit(t, new(testkit.Log), withCleanup(func(f *brew.Fiber) error {
						f.Brew(withCleanup(testkit.Forever))
						f.Brew(withCleanup(testkit.Forever), brew.Thread())
						f.Brew(withCleanup(testkit.Forever), brew.Daemon())
						f.Brew(withCleanup(func(f *brew.Fiber) error {
							f.Sleep(Tick)
							exit(f)
							return nil
						}), placed)
						return testkit.Forever(f)
					}))
					testkit.Equal(t, cleaned.Load(), 5)
				})
			})
		})
	}
}

func TestGoexitOnTheRootEndsTheCallerOfRun(t *testing.T) {
	for name, exit := range goexits {
		t.Run(name, func(t *testing.T) {
			// Each further switch leaves the stacks in other places.
			for yields := range 4 {
				synctest.Test(t, func(t *testing.T) {
					var trace testkit.Trace
					runToGoexit(t, new(testkit.Log), func(f *brew.Fiber) error {
						f.Defer(trace.Step("cleanup"))
						f.Brew(testkit.Forever, brew.Daemon())
						for range yields {
							f.Brew(testkit.Forever, brew.Daemon())
							f.Yield()
						}
						exit(f)
						return nil
					})
					trace.Want(t, "cleanup")
				})
			}
		})
	}
}

func TestGoexitLosesNoOtherFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log testkit.Log
		runToGoexit(t, &log, func(f *brew.Fiber) error {
			return f.Scope(func() error {
				brew.Start(f, ResultAfter(0, 0, ErrA))
				f.Yield()
				runtime.Goexit()
				return nil
			})
		})
		log.Want(t, "failure A")

		runToGoexit(t, &log, func(f *brew.Fiber) error {
			f.Defer(runtime.Goexit)
			panic("boom")
		})
		log.Want(t, "boom")
	})
}

// doomedVariable names, for a subprocess, the doomed program that it is to run.
const doomedVariable = "BREW_TEST_DOOMED"

// outputOfDoomed runs program as the current test of a subprocess, which must
// fail, and returns its output.
func outputOfDoomed(t *testing.T, program func()) string {
	t.Helper()
	if os.Getenv(doomedVariable) == t.Name() {
		program()
		os.Exit(0)
	}
	if runtime.GOARCH == "wasm" {
		t.Skip("WebAssembly has no subprocesses")
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=30s")
	cmd.Env = append(os.Environ(), doomedVariable+"="+t.Name())
	output, err := cmd.CombinedOutput()
	if err == nil {
		t.Errorf("the subprocess succeeded:\n%s", output)
	}
	return string(output)
}

func wantInOutput(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("%q is missing from:\n%s", text, output)
		}
	}
}

func originOfTheCrash(*brew.Fiber) error { panic("boom") }

func TestCrashShowsTheOriginalStack(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		output := outputOfDoomed(t, func() {
			_ = brew.Run(t.Context(), func(f *brew.Fiber) error {
				f.Go(originOfTheCrash, placed)
				return nil
			})
		})
		wantInOutput(t, output, "panic: ", "boom", "tests.originOfTheCrash(", "exit_test.go")
	})
}

func TestCrashOfADoublePanicShowsBothStacks(t *testing.T) {
	output := outputOfDoomed(t, func() {
		_, _ = fmt.Println(brew.Run(t.Context(), func(f *brew.Fiber) error {
			f.Defer(func() { AtDepth(1, func() { panic("second") }) })
			return originOfTheCrash(f)
		}, new(testkit.Log).Option()))
	})
	wantInOutput(t, output, brew.ErrDoublePanic.Error(), "tests.originOfTheCrash(", "fixture.AtDepth(")
}

func TestFatalFailsTheTestAfterCleanup(t *testing.T) {
	fatals := map[string]func(*testing.T, *brew.Fiber){
		"fiber":   func(t *testing.T, _ *brew.Fiber) { t.Fatal("gave up") },
		"cleanup": func(t *testing.T, f *brew.Fiber) { f.Defer(func() { t.Fatal("gave up") }) },
	}
	for name, fatal := range fatals {
		t.Run(name, func(t *testing.T) {
			testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
				output := outputOfDoomed(t, func() {
					_ = brew.Run(t.Context(), func(f *brew.Fiber) error {
						f.Defer(func() { t.Log("cleaned up") })
						f.Brew(func(f *brew.Fiber) error {
							fatal(t, f)
							return nil
						}, placed)
						return testkit.Forever(f)
					})
				})
				wantInOutput(t, output, "--- FAIL", "gave up", "cleaned up")
				testkit.Equal(t, strings.Contains(output, "panic"), false)
			})
		})
	}
}

func TestGoexitCancelsChildrenThatWereStartedUnderAShield(t *testing.T) {
	testkit.EachPlacement(t, func(t *testing.T, placed brew.ChildOption) {
		synctest.Test(t, func(t *testing.T) {
			var trace testkit.Trace
			runToGoexit(t, new(testkit.Log), func(f *brew.Fiber) error {
				return f.Shield(func() error {
					f.Brew(Traced(&trace, "child", time.Hour), placed)
					brew.NewGroup[int](f).Go(Valued(Traced(&trace, "child", time.Hour)), placed)
					f.Brew(func(f *brew.Fiber) error {
						f.Defer(runtime.Goexit)
						return ReturnAfter(Tick, nil)(f)
					}, placed)
					return nil
				})
			})
			trace.Want(t, "child canceled", "child canceled")
		})
	})
}
