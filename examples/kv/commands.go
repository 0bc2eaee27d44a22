package main

import (
	"errors"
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

// Each command appends its reply to c.out, or returns the error to reply with.
var commands = map[string]struct {
	run              func(c *client, f *brew.Fiber, args []string) error
	minArgs, maxArgs int
	whileSubscribed  bool
}{
	"PING":        {(*client).ping, 0, 1, true},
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
	errWrongType  = errors.New("WRONGTYPE Operation against a key holding the wrong kind of value")
	errNotInteger = errors.New("ERR value is not an integer or out of range")
)

func (c *client) run(f *brew.Fiber, words []string) {
	name, args := words[0], words[1:]
	command, known := commands[strings.ToUpper(name)]
	var err error
	switch {
	case !known:
		err = fmt.Errorf("ERR unknown command '%.64s'", name)
	case len(args) < command.minArgs || len(args) > command.maxArgs:
		err = fmt.Errorf("ERR wrong number of arguments for '%s' command", name)
	case len(c.channels) > 0 && !command.whileSubscribed:
		err = fmt.Errorf("ERR '%s' is not allowed while subscribed", name)
	default:
		err = command.run(c, f, args)
	}
	if err != nil {
		c.out = redcon.AppendError(c.out, err.Error())
	}
}

func (c *client) ping(_ *brew.Fiber, args []string) error {
	switch {
	case len(c.channels) > 0:
		c.out = appendArray(c.out, 2, "pong", strings.Join(args, ""))
	case len(args) > 0:
		c.out = redcon.AppendBulkString(c.out, args[0])
	default:
		c.out = redcon.AppendString(c.out, "PONG")
	}
	return nil
}

func (c *client) get(_ *brew.Fiber, args []string) error {
	switch value, found := c.store.get(args[0]); {
	case found:
		c.out = redcon.AppendBulkString(c.out, value)
	case c.store.isList(args[0]):
		return errWrongType
	default:
		c.out = redcon.AppendNull(c.out)
	}
	return nil
}

var expiryUnits = map[string]time.Duration{"EX": time.Second, "PX": time.Millisecond}

func (c *client) set(_ *brew.Fiber, args []string) error {
	key, value, options := args[0], args[1], args[2:]
	var lifetime time.Duration
	if len(options) > 0 {
		unit := expiryUnits[strings.ToUpper(options[0])]
		if unit == 0 || len(options) != 2 {
			return errors.New("ERR syntax error: the options are EX seconds and PX milliseconds")
		}
		n, err := strconv.ParseInt(options[1], 10, 64)
		if err != nil || n < 1 || n > int64(math.MaxInt64/unit) {
			return errors.New("ERR invalid expire time in 'set' command")
		}
		lifetime = time.Duration(n) * unit
	}
	c.store.remove(key)
	c.store.values[key] = value
	if lifetime > 0 {
		c.store.expiries[key] = time.Now().Add(lifetime)
	}
	c.out = redcon.AppendOK(c.out)
	return nil
}

func (c *client) del(_ *brew.Fiber, keys []string) error {
	var removed int64
	for _, key := range keys {
		if c.store.isString(key) || c.store.isList(key) {
			c.store.remove(key)
			removed++
		}
	}
	c.out = redcon.AppendInt(c.out, removed)
	return nil
}

func (c *client) incr(_ *brew.Fiber, args []string) error {
	key := args[0]
	if c.store.isList(key) {
		return errWrongType
	}
	value, found := c.store.get(key)
	if !found {
		value = "0"
	}
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n == math.MaxInt64 {
		return errNotInteger
	}
	c.store.values[key] = strconv.FormatInt(n+1, 10)
	c.out = redcon.AppendInt(c.out, n+1)
	return nil
}

func (c *client) rpush(_ *brew.Fiber, args []string) error {
	key, pushed := args[0], args[1:]
	if c.store.isString(key) {
		return errWrongType
	}
	items := c.store.hold(key)
	defer c.store.release(key)
	c.out = redcon.AppendInt(c.out, int64(items.Len()+len(pushed)))
	for _, item := range pushed {
		items.TrySend(item) // straight to the BLPOP that has waited longest, if any
	}
	return nil
}

// blpop is one choice among the lists, the clock and a hang-up. Exactly one of
// them takes place, so a BLPOP that times out cannot have taken an element.
func (c *client) blpop(f *brew.Fiber, args []string) error {
	keys := args[:len(args)-1]
	seconds, err := strconv.ParseFloat(args[len(args)-1], 64)
	if valid := err == nil && seconds >= 0 && seconds < math.MaxInt32; !valid {
		return errors.New("ERR timeout is not a number of seconds, or is out of range")
	}
	if slices.ContainsFunc(keys, c.store.isString) {
		return errWrongType
	}

	var replies []brew.Event[[]byte]
	for _, key := range keys {
		pop := c.store.hold(key).RecvEvent()
		defer c.store.release(key)
		replies = append(replies, brew.Wrap(pop, func(item string) []byte { return appendArray(nil, 2, key, item) }))
	}
	nothing := appendArray(nil, -1)
	replies = append(replies, brew.Wrap(c.hungUp.Opened(), func(struct{}) []byte { return nothing }))
	replies = append(replies, brew.Wrap(c.crowded.RecvEvent(), func(struct{}) []byte {
		return redcon.AppendError(nil, "ERR too many commands are waiting behind this BLPOP")
	}))
	if seconds > 0 {
		timeout := time.Duration(seconds * float64(time.Second))
		replies = append(replies, brew.Wrap(brew.After(timeout), func(time.Time) []byte { return nothing }))
	}
	reply := brew.Prefer(replies...).Sync(f)
	c.out = append(c.out, reply...)
	return nil
}

func (c *client) subscribe(_ *brew.Fiber, channels []string) error {
	for _, channel := range channels {
		c.join(channel)
		c.confirm("subscribe", channel)
	}
	return nil
}

func (c *client) unsubscribe(_ *brew.Fiber, channels []string) error {
	if len(channels) == 0 {
		channels = slices.Sorted(maps.Keys(c.channels))
	}
	if len(channels) == 0 {
		c.confirm("unsubscribe", "")
	}
	for _, channel := range channels {
		c.leave(channel)
		c.confirm("unsubscribe", channel)
	}
	return nil
}

func (c *client) confirm(action, channel string) {
	c.out = redcon.AppendInt(appendArray(c.out, 3, action, channel), int64(len(c.channels)))
}

func (c *client) publish(_ *brew.Fiber, args []string) error {
	message := appendArray(nil, 3, "message", args[0], args[1])
	var reached int64
	for subscriber := range c.store.subscribers[args[0]] {
		if subscriber.deliver(message) {
			reached++
		}
	}
	c.out = redcon.AppendInt(c.out, reached)
	return nil
}
