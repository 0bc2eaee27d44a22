package brewtest_test

// Users keep tokens in their tests. These were made by the release that wrote
// version 1, and each must go on replaying the same failure.

import (
	"strings"
	"testing"

	"github.com/brew/brew"
	"github.com/brew/brew/brewtest"
	"github.com/brew/brew/internal/testkit"
)

// wantReplay also wants the very steps that the token recorded.
func wantReplay(t *testing.T, main func(*brew.Fiber) error, token, cause string) {
	t.Helper()
	testkit.Equal(t, replayTakesOtherSteps(t, main, token, cause), false)
}

func replayTakesOtherSteps(t *testing.T, main func(*brew.Fiber) error, token, cause string) bool {
	t.Helper()
	found := mustFind(t, main, brewtest.Replay(token))
	testkit.IsNot(t, found.Err, brewtest.ErrDiverged)
	mentions(t, found.Err.Error(), cause)
	testkit.Equal(t, found.Token, token)
	return strings.Contains(found.Trace, "The steps differ")
}

func TestVersion1ReplaysTheCorpus(t *testing.T) {
	tokens := map[string]string{
		"lost update":         "brew1-ctdiatwimkrvyaaaeaaxhoy",
		"lock order":          "brew1-rxh5d5gbo7jvsaaaeaaxqni",
		"missed signal":       "brew1-7leocysr5dox2aaaeaa6nui",
		"send after close":    "brew1-mswhjqm2dbef2aaaeaawnii",
		"reused node":         "brew1-covuiv7jevpisaaafaaueiy",
		"torn audit":          "brew1-rkrbl3lo2btgkaaaeaauaakqae5da",
		"check then act":      "brew1-7wssk6zaqvx4oaaaaechcha",
		"leaked permit":       "brew1-nundr2vctrqagaaaaec3faq",
		"stop over work":      "brew1-dioqq7eawy7feaaaaecqeairam",
		"stale reply":         "brew1-mwvxkns2oqce4aaaaecf3ly",
		"double charge":       "brew1-ckwelid3djdqsaaaaecqbjq",
		"stale cache":         "brew1-rosrigts7v54maaabaasaaj2ay",
		"raced item":          "brew1-7srcjddxenfv4aaaaecpgvy",
		"sleep for readiness": "brew1-mldlcl2i2xjnaaaaaecy3ny",
		"stranded sender":     "brew1-cxaydomz73aakaaaaecdcca",
		"short read":          "brew1-rtenaa4nun3o2aaacqa4spq",
	}
	eachBug(t, func(t *testing.T, b bug) {
		// Blocking now calls its function though a cancel is pending, which is a step more.
		testkit.Equal(t, replayTakesOtherSteps(t, b.broken, tokens[b.name], b.cause), b.name == "stranded sender")
	})
}

func TestVersion1ReplaysEveryKindOfDecision(t *testing.T) {
	for name, old := range map[string]struct {
		main         func(*brew.Fiber) error
		token, cause string
	}{
		"workers":        {failsOn(twoThreads, "baab"), "brew1-ibo25r7x25pd2aaabaarqaptvu", "baab"},
		"branches":       {failsOn(threeBranches, "cc"), "brew1-nnyp2bbiop42saaaaibauaom5y", "cc"},
		"a goroutine":    {failsOn(wokenByAGoroutine, "mba"), "brew1-dr343eqcjlsuwaaaa4aqaaiobm", "mba"},
		"a context":      {noticesAContextLate, "brew1-j2dcn5numphzkaaaaecnoyy", "too late"},
		"latency":        {twoDatagrams, "brew1-u7syhqbp2t4lcaaaaqat3oi", "out of order"},
		"AnyOrder":       {failsOn(threeChildren, "cba"), "brew1-7ph6bflpiz7meaiaambawaki6i", "cba"},
		"MaxSteps":       {ticksForEver, "brew1-hgarmy4jy2a2kafq5iavuua", "after 30000 steps"},
		"CancelAnywhere": {borrow(false), "brew1-uceepwn7zxwwkaqawyaqctiq", "never returned"},
		"Resets":         {ping, "brew1-26hxot7e3t2fkbaabuaqt4a", "read: connection"},
		"Stalls":         {ping, "brew1-jhv6f3ehiyanqcaacua4mky", "deadline exceeded"},
		"a loss":         {anyDatagrams, "brew1-2drlgvq6v774ccaabuaw2lq", "deadlock"},
		"RefusedDials":   {ping, "brew1-h3wne6qwuvfxkeaaaua4mey", "connection refused"},
	} {
		t.Run(name, func(t *testing.T) { wantReplay(t, old.main, old.token, old.cause) })
	}
}

func TestVersion1ScheduleThatNowPassesIsSearchedForAgain(t *testing.T) {
	const token = "brew1-ibo25r7x25pd2aaabaarqaptvu" // its order is baab
	moved := failsOn(twoThreads, "baba")
	found := mustFind(t, moved, brewtest.Replay(token))
	testkit.Is(t, found.Err, brewtest.ErrDiverged)
	mentions(t, found.Trace, "keep the new token", "baba", found.Token)
	wantReplay(t, moved, found.Token, "baba")

	found = mustFind(t, failsOn(twoThreads, "never"), brewtest.Replay(token))
	testkit.Is(t, found.Err, brewtest.ErrDiverged)
	testkit.Equal(t, found.Token, token)
}
