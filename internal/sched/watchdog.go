package sched

// A watchdog notices a fiber that keeps its worker for too long. The worker's
// mailbox lock guards it.
type watchdog struct {
	resting bool // it stopped ticking because the worker was asleep
}

// startWatchdog is called as the worker starts.
func (w *Worker) startWatchdog() {}

// rouseWatchdog is called, under the mailbox lock, when a worker whose watchdog
// is resting wakes up.
func (w *Worker) rouseWatchdog() {}

// stopWatchdog is called as the worker ends.
func (w *Worker) stopWatchdog() {}
