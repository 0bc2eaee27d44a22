package brewtest_test

import (
	"math/rand/v2"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

func FuzzDeposits(f *testing.F) {
	f.Add([]byte("any bytes are a schedule"))
	f.Fuzz(func(t *testing.T, data []byte) {
		brewtest.Explore(t, lostDeposit.fixed, brewtest.Crashes(), brewtest.FromBytes(data))
	})
}

// These two measure how soon fuzzing finds the hardest bugs of the corpus.
func FuzzReusedNode(f *testing.F) { countSchedules(f, bug{program: reusedNode}) }
func FuzzTornAudit(f *testing.F)  { countSchedules(f, bug{program: tornAudit}) }

func countSchedules(f *testing.F, b bug) {
	schedules := 0
	f.Fuzz(func(t *testing.T, data []byte) {
		if schedules++; brewtest.Search(t, b.broken, brewtest.FromBytes(data)) != nil {
			t.Errorf("found after %d schedules", schedules)
		}
	})
}

func randomBytes(rng *rand.Rand, limit int) []byte {
	data := make([]byte, rng.IntN(limit))
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return data
}

func TestBytesAreOneSchedule(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	tell := func(data []byte) (told []string) {
		brewtest.Explore(t, story(twoThreads).tell(func(notes string) error {
			told = append(told, notes)
			return nil
		}), brewtest.FromBytes(data))
		return told
	}
	testkit.EqualSlices(t, tell(nil), []string{"aabb"})
	seen := map[string]bool{}
	for range 500 {
		data := randomBytes(rng, 20)
		told := tell(data)
		testkit.EqualSlices(t, tell(data), told[:1])
		seen[told[0]] = true
	}
	for _, order := range []string{"abab", "abba", "baab", "bbaa"} {
		if !seen[order] {
			t.Errorf("no bytes gave %s", order)
		}
	}
}

func TestAnyBytesAreValidUnderEveryOption(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		brewtest.Explore(t, lostDeposit.fixed, brewtest.FromBytes(randomBytes(rng, 200)), brewtest.Crashes(), brewtest.Partitions(),
			brewtest.AnyOrder(), brewtest.CancelAnywhere(), brewtest.Resets(), brewtest.RefusedDials())
	}
}

func TestFailureFromBytesIsShrunkAndReplays(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 3))
	for _, main := range []func(*brew.Fiber) error{lostDeposit.broken, bug{program: lostUpdate}.broken} {
		var found *brewtest.Failure
		for tries := 0; found == nil; tries++ {
			if tries == 1000 {
				t.Fatal("no bytes showed the bug")
			}
			found = brewtest.Search(t, main, brewtest.Crashes(), brewtest.FromBytes(randomBytes(rng, 40)))
		}
		mentions(t, found.Trace, "\n1 departure")
		testkit.Equal(t, mustFind(t, main, brewtest.Replay(found.Token)).Trace, found.Trace)
	}
}
