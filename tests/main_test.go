package tests

import (
	"testing"

	"github.com/brew/brew/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
