package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/redcon"

	"github.com/brew/brew"
)

const many = math.MaxInt

// Each command returns its reply, which it may build in c.scratch.
var commands = map[string]struct {
	run              func(c *client, f *brew.Fiber, args []string) []byte
	minArgs, maxArgs int
	whileSubscribed  bool
}{
	"PING":        {(*client).ping, 0, 1, true},
	"QUIT":        {(*client).quit, 0, many, true},
	"HOST:":       {(*client).quit, 0, many, true}, // so that no web page can run commands in a request's body
	"ECHO":        {(*client).ping, 1, 1, false},
	"GET":         {(*client).get, 1, 1, false},
	"SET":         {(*client).set, 2, many, false},
	"DEL":         {(*client).del, 1, many, false},
	"INCR":        {(*client).incr, 1, 1, false},
	"RPUSH":       {(*client).rpush, 2, many, false},
	"BLPOP":       {(*client).blpop, 2, many, false},
	"SUBSCRIBE":   {(*client).subscribe, 1, many, true},
	"UNSUBSCRIBE": {(*client).unsubscribe, 0, many, true},
	"PUBLISH":     {(*client).publish, 2, 2, false},
}

var (
	wrongType  = failure("WRONGTYPE Operation against a key holding the wrong kind of value")
	notInteger = failure("ERR value is not an integer or out of range")
)

func failure(format string, args ...any) []byte {
	return redcon.AppendError(nil, fmt.Sprintf(format, args...))
}

func (c *client) run(f *brew.Fiber, name string, args []string) []byte {
	command, known := commands[strings.ToUpper(name)]
	switch {
	case !known:
		return failure("ERR unknown command '%.128s'", name)
	case len(args) < command.minArgs || len(args) > command.maxArgs:
		return failure("ERR wrong number of arguments for '%s' command", strings.ToLower(name))
	case len(c.channels) > 0 && !command.whileSubscribed:
		return failure("ERR Can't execute '%s': only SUBSCRIBE, UNSUBSCRIBE, PING and QUIT are allowed", strings.ToLower(name))
	}
	return command.run(c, f, args)
}

func (c *client) ping(_ *brew.Fiber, args []string) []byte {
	switch {
	case len(c.channels) > 0:
		return appendArray(c.scratch, 2, "pong", strings.Join(args, ""))
	case len(args) > 0:
		return redcon.AppendBulkString(c.scratch, args[0])
	}
	return redcon.AppendString(c.scratch, "PONG")
}

func (c *client) quit(*brew.Fiber, []string) []byte {
	c.done = true
	return redcon.AppendOK(c.scratch)
}

func (c *client) get(_ *brew.Fiber, args []string) []byte {
	switch value, found := c.store.get(args[0]); {
	case found:
		return redcon.AppendBulkString(c.scratch, value)
	case c.store.isList(args[0]):
		return wrongType
	}
	return redcon.AppendNull(c.scratch)
}

var millisecondsIn = map[string]int64{"EX": 1000, "PX": 1}

func (c *client) set(_ *brew.Fiber, args []string) []byte {
	key, value, options := args[0], args[1], args[2:]
	if len(options) == 0 {
		delete(c.store.expiries, key)
	} else {
		unit, now := millisecondsIn[strings.ToUpper(options[0])], time.Now().UnixMilli()
		n, isInteger := parseInt(options[len(options)-1])
		switch {
		case unit == 0 || len(options) != 2:
			return failure("ERR syntax error: only one option is allowed, EX seconds or PX milliseconds")
		case !isInteger:
			return notInteger
		case n < 1 || n > (math.MaxInt64-now)/unit:
			return failure("ERR invalid expire time in 'set' command")
		}
		c.store.expiries[key] = now + n*unit
	}
	c.store.removeList(key)
	c.store.values[key] = value
	return redcon.AppendOK(c.scratch)
}

func (c *client) del(_ *brew.Fiber, keys []string) []byte {
	var removed int64
	for _, key := range keys {
		if c.store.isString(key) || c.store.isList(key) {
			c.store.removeString(key)
			c.store.removeList(key)
			removed++
		}
	}
	return redcon.AppendInt(c.scratch, removed)
}

func (c *client) incr(_ *brew.Fiber, args []string) []byte {
	key := args[0]
	value, found := c.store.get(key)
	if !found {
		value = "0"
	}
	n, isInteger := parseInt(value)
	switch {
	case c.store.isList(key):
		return wrongType
	case !isInteger:
		return notInteger
	case n == math.MaxInt64:
		return failure("ERR increment or decrement would overflow")
	}
	c.store.values[key] = strconv.FormatInt(n+1, 10)
	return redcon.AppendInt(c.scratch, n+1)
}

func (c *client) rpush(_ *brew.Fiber, args []string) []byte {
	key, pushed := args[0], args[1:]
	if c.store.isString(key) {
		return wrongType
	}
	items := c.store.hold(key)
	defer c.store.release(key)
	length := items.Len() + len(pushed)
	for _, item := range pushed {
		items.TrySend(item) // straight to the BLPOP that has waited longest, if any
	}
	return redcon.AppendInt(c.scratch, int64(length))
}

// blpop waits in one choice among the lists, the clock and a hang-up. Exactly one of
// them takes place, so a BLPOP that times out cannot have taken an element.
func (c *client) blpop(f *brew.Fiber, args []string) []byte {
	seconds, err := strconv.ParseFloat(args[len(args)-1], 64)
	switch {
	case err != nil || math.IsNaN(seconds):
		return failure("ERR timeout is not a float or out of range")
	case seconds < 0:
		return failure("ERR timeout is negative")
	}
	var replies []brew.Event[[]byte]
	for _, key := range args[:len(args)-1] {
		if c.store.isString(key) {
			return wrongType
		}
		pop := brew.Wrap(c.store.hold(key).RecvEvent(), func(item string) []byte { return appendArray(nil, 2, key, item) })
		defer c.store.release(key)
		if reply, ready := pop.Poll(); ready {
			return reply
		}
		replies = append(replies, pop)
	}
	if seconds > 0 {
		timeout := brew.After(time.Duration(min(seconds, math.MaxInt32) * float64(time.Second)))
		replies = append(replies, brew.Wrap(timeout, func(time.Time) []byte { return appendArray(nil, -1) }))
	}
	return c.await(f, brew.Prefer(replies...))
}

func (c *client) subscribe(_ *brew.Fiber, channels []string) (reply []byte) {
	for _, channel := range channels {
		c.join(channel)
		reply = redcon.AppendInt(appendArray(reply, 3, "subscribe", channel), int64(len(c.channels)))
	}
	return reply
}

func (c *client) unsubscribe(_ *brew.Fiber, channels []string) (reply []byte) {
	if len(channels) == 0 {
		channels = slices.Sorted(maps.Keys(c.channels))
	}
	if len(channels) == 0 {
		return redcon.AppendInt(redcon.AppendNull(appendArray(nil, 3, "unsubscribe")), 0)
	}
	for _, channel := range channels {
		c.leave(channel)
		reply = redcon.AppendInt(appendArray(reply, 3, "unsubscribe", channel), int64(len(c.channels)))
	}
	return reply
}

func (c *client) publish(f *brew.Fiber, args []string) []byte {
	message := appendArray(c.scratch, 3, "message", args[0], args[1])
	for subscriber := range c.store.subscribers[args[0]] {
		subscriber.deliver(f, message)
	}
	return redcon.AppendInt(c.scratch, int64(len(c.store.subscribers[args[0]]))) // those that were dropped have left
}
