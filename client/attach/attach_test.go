package attach

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
)

// dialer connects a client to job, through wrap.
func dialer(job *Job, wrap func(net.Conn) net.Conn) func(context.Context) (io.ReadWriteCloser, error) {
	return func(context.Context) (io.ReadWriteCloser, error) {
		near, far := net.Pipe()
		go func() { _ = job.Serve(far) }()
		if wrap != nil {
			near = wrap(near)
		}
		return near, nil
	}
}

// tee plays a job that copies stdin to both stdout and stderr.
func tee(job *Job) {
	read := 0
	for data := job.Peek(Stdin); len(data) > 0; data = job.Peek(Stdin) {
		for _, lane := range []Lane{Stdout, Stderr} {
			job.Room(lane)
			job.Write(lane, data)
		}
		job.Consume(Stdin, len(data))
		read += len(data)
	}
	exit(job, Status{ExitCode: 3, StdinRead: uint64(read)})
}

func exit(job *Job, status Status) {
	job.End(Stdout)
	job.End(Stderr)
	job.Exit(status)
}

// fragile breaks after so many bytes in either direction, wherever in a frame that falls, and loses
// what was on its way.
type fragile struct {
	net.Conn
	left atomic.Int64
}

func (f *fragile) pass(n int) int {
	left := f.left.Add(-int64(n))
	return int(min(max(left+int64(n), 0), int64(n)))
}

func (f *fragile) Read(p []byte) (int, error) {
	n, err := f.Conn.Read(p)
	if passed := f.pass(n); passed < n {
		return passed, errors.Join(io.ErrUnexpectedEOF, f.Close())
	}
	return n, err
}

func (f *fragile) Write(p []byte) (int, error) {
	passed := f.pass(len(p))
	if _, err := f.Conn.Write(p[:passed]); err == nil && passed < len(p) {
		_ = f.Close()
	}
	return len(p), nil
}

func TestNoByteIsLostOrRepeatedWhereverTheLinkBreaks(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			input := make([]byte, random.IntN(3*ExactStdin))
			_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(input)
			job := NewJob(JobState{})
			defer job.Close()
			go tee(job)
			var stdout, stderr bytes.Buffer
			status, err := Client{
				Stdin: bytes.NewReader(input), Stdout: &stdout, Stderr: &stderr,
				Dial: dialer(job, func(conn net.Conn) net.Conn {
					f := &fragile{Conn: conn}
					f.left.Store(random.Int64N(1 << random.IntN(21)))
					return f
				}),
			}.run(t.Context())
			if err != nil || status.ExitCode != 3 || !bytes.Equal(stdout.Bytes(), input) || !bytes.Equal(stderr.Bytes(), input) {
				t.Errorf("seed %d: got %+v, %v, and %d and %d bytes for %d", seed, status, err, stdout.Len(), stderr.Len(), len(input))
			}
		})
	}
}

func TestABlockedStdoutHoldsUpTheJobButNotStderr(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := NewJob(JobState{})
		defer job.Close()
		var written atomic.Int64
		go func() {
			for n := job.Room(Stdout); n > 0; n = job.Room(Stdout) {
				job.Write(Stdout, make([]byte, n))
				written.Add(int64(n))
			}
			exit(job, Status{Signal: 13})
		}()
		reader, stdout := io.Pipe()
		errs, stderr := io.Pipe()
		go func() {
			synctest.Wait()
			job.Write(Stderr, []byte("!"))
			if _, err := errs.Read(make([]byte, 1)); err != nil || written.Load() != window {
				t.Errorf("got %v, with %d bytes written", err, written.Load())
			}
			_ = reader.Close()
		}()
		status, err := Client{Dial: dialer(job, nil), Stdout: stdout, Stderr: stderr}.run(t.Context())
		if err != nil || status.Signal != 13 {
			t.Errorf("got %+v, %v", status, err)
		}
	})
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestLostOutputIsAnError(t *testing.T) {
	job := NewJob(JobState{})
	job.Write(Stdout, []byte("result"))
	exit(job, Status{ExitCode: 1})
	status, err := Client{Dial: dialer(job, nil), Stdout: fullDisk{}}.Run(t.Context())
	if !errors.Is(err, syscall.ENOSPC) || status.ExitCode != 1 {
		t.Errorf("got %+v, %v", status, err)
	}
}

func TestAClientCanAlwaysGetOut(t *testing.T) {
	down := func(context.Context) (io.ReadWriteCloser, error) { return nil, syscall.ECONNREFUSED }
	answer := func(frame []byte) func(context.Context) (io.ReadWriteCloser, error) {
		return func(context.Context) (io.ReadWriteCloser, error) {
			near, far := net.Pipe()
			go func() { _, _ = far.Write(frame) }()
			return near, nil
		}
	}
	var gone bytes.Buffer
	_ = Gone(&gone)
	twice := make(chan os.Signal, 2)
	twice <- syscall.SIGINT
	twice <- syscall.SIGINT
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		client Client
		want   error
	}{
		{Client{Dial: answer(gone.Bytes())}, ErrGone},
		{Client{Dial: answer(appendFrame(nil, frameData, Stdout, 5, []byte("a gap")))}, ErrGone},
		{Client{Dial: down, Signals: twice}, ErrInterrupted},
		{Client{Dial: down, OnLink: func(error) { cancel() }}, context.Canceled},
	} {
		if _, err := c.client.Run(ctx); !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
}

// The job's end runs in the worker, often as root, and any user can send it anything.
func FuzzTheJobsEnd(f *testing.F) {
	f.Add(appendFrame(appendFrame(nil, frameData, Stdin, 0, []byte("in")), frameEnd, Stdin, 2, nil))
	f.Add(appendFrame(appendFrame(nil, frameAck, Stdout, 2, nil), frameRefuse, Stdout, 0, nil))
	f.Add(appendFrame(nil, frameAck, Stdout, 1<<63, nil))
	var flood []byte
	for offset := uint64(0); offset <= window; offset += maxChunk {
		flood = appendFrame(flood, frameData, Stdin, offset, make([]byte, maxChunk))
	}
	f.Add(flood)
	f.Fuzz(func(t *testing.T, frames []byte) {
		job := NewJob(JobState{})
		job.Write(Stdout, []byte("output"))
		_ = job.Serve(struct {
			io.ReadCloser
			io.Writer
		}{io.NopCloser(bytes.NewReader(frames)), io.Discard})
		job.Write(Stdout, []byte("more"))
		job.link.news(nil, new([laneCount]told))
		for lane, s := range job.State() {
			if len(s.Data) > window {
				t.Errorf("lane %d holds %d bytes", lane, len(s.Data))
			}
		}
	})
}
