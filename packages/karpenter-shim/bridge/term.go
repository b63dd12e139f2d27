package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"
)

// A term is the shim's time as the leader, which the bridge shares. The shim writes when it ends, in Unix milliseconds,
// one line after each renewal. So the bridge stops in time also when the shim hangs, and at once when it dies.
type term struct {
	end atomic.Int64
}

// The line "wake" is not a time, but a request to look at the pending pods.
// Each time is answered with one byte, by which the shim knows that the bridge does not hang.
func followTerm(input io.Reader, answers io.Writer, wakeUps chan<- struct{}) *term {
	t := &term{}
	lines := bufio.NewScanner(input)
	extend := func() {
		if !lines.Scan() {
			stop("the shim has gone")
		}
		if lines.Text() == "wake" {
			select {
			case wakeUps <- struct{}{}:
			default:
			}
			return
		}
		end, err := strconv.ParseInt(lines.Text(), 10, 64)
		if err != nil {
			stop("the shim sent something other than a time")
		}
		t.end.Store(end)
		_, _ = answers.Write([]byte{'\n'})
	}
	extend()
	go func() {
		for {
			extend()
		}
	}()
	go func() {
		for t.remaining() > 0 {
			time.Sleep(t.remaining())
		}
		stop("the shim's Lease has expired")
	}()
	return t
}

func (t *term) remaining() time.Duration {
	return time.Until(time.UnixMilli(t.end.Load()))
}

// fence covers the moment after a pause, in which a request could overtake the exit.
func (t *term) fence(next http.RoundTripper) http.RoundTripper {
	return fencedTransport{t, next}
}

type fencedTransport struct {
	term *term
	next http.RoundTripper
}

func (f fencedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if f.term.remaining() <= 0 {
		return nil, errors.New("no longer the leader")
	}
	return f.next.RoundTrip(request)
}

func stop(reason string) {
	fmt.Fprintln(os.Stderr, "bridge: stopping,", reason)
	os.Exit(1)
}
