package brewtest_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/brew/brew/internal/testkit"
)

// TestWalkThrough does what docs/testing.md tells its reader to.
func TestWalkThrough(t *testing.T) {
	needPrograms(t, "go", "sh")
	shell := func(command string) (output string, passed bool) {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", command).CombinedOutput()
		return string(out), err == nil
	}
	manual, err := os.ReadFile("../docs/testing.md")
	testkit.NoError(t, err)
	report := matches(t, string(manual), "(?s)```text\n(.*?)```")[1]
	output, _ := shell("go test ./testdata/shop")
	mentions(t, squeeze(output), squeeze(report))

	replay := matches(t, report, `BREW_REPLAY=.*`)[0]
	output, _ = shell(replay)
	mentions(t, output, "schedule 1 failed: sold 2 of 1 seat")

	output, _ = shell("go test -tags slow,live ./testdata/shop")
	mentions(t, output, "go test -run '^TestLastSeat$' -tags slow,live github.com/")

	overlay := filepath.Join(t.TempDir(), "overlay.json")
	testkit.NoError(t, os.WriteFile(overlay, []byte(`{"Replace": {"testdata/shop/shop.go": "testdata/fixed/shop.go"}}`), 0o600))
	fix := "GOFLAGS=-overlay=" + overlay + " "
	output, _ = shell(fix + replay)
	mentions(t, output, "the replay diverged")
	if output, passed := shell(fix + "go test ./testdata/shop"); !passed {
		t.Errorf("the fixed shop fails:\n%s", output)
	}
}
