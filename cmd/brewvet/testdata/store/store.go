package store

import "github.com/brew/brew/brewvet/testdata/helpers/deep"

func Load() { deep.Backoff() }
