package brewnet

// NewStdConn lets a test use a simulated connection outside a simulation.
var NewStdConn = newStdConn
