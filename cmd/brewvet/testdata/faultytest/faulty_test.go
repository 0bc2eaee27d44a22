package faultytest

import "github.com/brew/brew"

func drop() { brew.After(1) }
