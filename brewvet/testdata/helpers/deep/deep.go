// Package deep is two imports away from the code that is checked.
package deep

import "time"

func Backoff() { time.Sleep(time.Second) }

type Client struct{ replies chan string }

func (c *Client) Ask() string { return c.await() }

func (c *Client) await() string { return <-c.replies }
