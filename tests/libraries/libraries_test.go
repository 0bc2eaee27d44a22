package libraries

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewnet"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

var (
	schedules = flag.Int("schedules", 100, "how many schedules each correct program must pass")
	replays   = flag.Int("replays", 2, "in how many fresh processes to replay each token, at each GOMAXPROCS")
	seed      = flag.Uint64("seed", 1, "which schedules to try")
)

var faults = []struct {
	name   string
	option brewtest.Option
}{
	{"resets", brewtest.Resets()},
	{"stalls", brewtest.Stalls()},
	{"crashes", brewtest.Crashes()},
}

func TestCorrectProgramsPass(t *testing.T) {
	for _, p := range protocols {
		t.Run(p.name, func(t *testing.T) {
			brewtest.Explore(t, shop(p, false), brewtest.Resets(), brewtest.Stalls(), brewtest.RefusedDials(), brewtest.Crashes(),
				brewtest.Schedules(*schedules), brewtest.Seed(*seed))
		})
	}
}

func TestPlantedBugsReplay(t *testing.T) {
	for _, p := range protocols {
		for _, fault := range faults {
			t.Run(p.name+"_"+fault.name, func(t *testing.T) {
				found := brewtest.Search(t, shop(p, true), fault.option, brewtest.RefusedDials(), brewtest.Seed(*seed))
				if found == nil {
					t.Fatal("the bug was not found")
				}
				t.Log(found.Trace)
				testkit.Is(t, found.Err, errChargedTwice)
				testkit.IsNot(t, found.Err, brewtest.ErrDiverged)
				if os.Getenv("BREW_REPLAY") == "" {
					replayInFreshProcesses(t, found)
				}
			})
		}
	}
}

func TestReportWarnsOfRacingGoroutines(t *testing.T) {
	found := brewtest.Search(t, func(f *brew.Fiber) error {
		l, err := brewnet.StdListen(f, "tcp", address)
		if err != nil {
			return err
		}
		ready := make(chan struct{})
		close(ready)
		serveGRPC(f, l, func(string) string {
			select { // Go chooses, and not the schedule
			case <-ready:
			case <-ready:
				time.Sleep(time.Minute)
			}
			return ""
		})
		call, err := connectGRPC(f)
		if err != nil {
			return err
		}
		for range 30 {
			retry(f, call, "tea")
		}
		return errors.New("it always fails")
	})
	if !strings.Contains(found.Trace, "a replay cannot be exact") {
		t.Errorf("the report has no warning:\n%s", found.Trace)
	}
}

// replayInFreshProcesses has each process run the calling test, and so check the replay.
func replayInFreshProcesses(t *testing.T, found *brewtest.Failure) {
	for _, procs := range []int{1, 4} {
		exact := 0
		for range *replays {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), "BREW_REPLAY="+found.Token, fmt.Sprint("GOMAXPROCS=", procs), "GORACE=atexit_sleep_ms=0")
			output, err := cmd.CombinedOutput()
			if err == nil && strings.Contains(string(output), found.Token) && !strings.Contains(string(output), "runs as usual") {
				exact++
			} else {
				t.Errorf("a replay went wrong: %v\n%s", err, output)
			}
		}
		t.Logf("GOMAXPROCS=%d: %d of %d replays were exact", procs, exact, *replays)
	}
}
