package importer

import "github.com/brew/brew/cmd/brewvet/testdata/faulty"

const Pause = 2 * faulty.Pause
