package main

import (
	"testing"

	"github.com/brew/brew/examples/backend/banktest"
)

func TestMain(m *testing.M) { banktest.Main(m, main) }

func TestBackend(t *testing.T) { banktest.Run(t, serve) }
