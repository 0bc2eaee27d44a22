package ignore

import (
	"time"

	"github.com/brew/brew"
	"github.com/brew/brew/brewvet/testdata/helpers"
)

func oneLineEach(f *brew.Fiber, ch chan int) {
	time.Sleep(1) //brewvet:ignore the only fiber
	time.Sleep(1) // want `time.Sleep blocks`

	//brewvet:ignore a reason that goes on
	// to a second line
	time.Sleep(1)
	time.Sleep(1) // want `time.Sleep blocks`

	select { //brewvet:ignore always ready
	case <-ch:
	}
	helpers.Excused()
}

func noReason(f *brew.Fiber) {
	// want +1 `ignore: say why` `time.Sleep blocks`
	time.Sleep(1) //brewvet:ignore
}
