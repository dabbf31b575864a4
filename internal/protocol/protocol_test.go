package protocol_test

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/allot/allot/internal/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// recorder is a worker that takes a command only when the test receives it.
type recorder struct {
	commands chan protocol.Command
	taken    uint64
	left     chan struct{} // a follower has gone
}

func (r *recorder) Handle(c protocol.Command) {
	r.commands <- c
	r.taken++
}

func (r *recorder) Measure() map[uint64]protocol.Usage {
	return map[uint64]protocol.Usage{r.taken: {Memory: 1}}
}

func (r *recorder) Attach(_ context.Context, _ uint64, stream net.Conn) {
	_, _ = io.CopyN(stream, stream, 4)
}

func (r *recorder) Output(ctx context.Context, _ uint64, follow bool, w io.Writer) error {
	if _, err := io.WriteString(w, "some"); err != nil || !follow {
		return err
	}
	<-ctx.Done()
	r.left <- struct{}{}
	return ctx.Err()
}

func connect(t *testing.T) (*protocol.Worker, *protocol.Server, *recorder) {
	t.Helper()
	a, b := net.Pipe()
	server, err := protocol.Accept(a, protocol.Hello{Incarnation: "first"})
	must(t, err)
	r := &recorder{commands: make(chan protocol.Command), left: make(chan struct{}, 1)}
	go func() { _ = server.Serve(r) }()
	worker, err := protocol.Connect(t.Context(), b)
	must(t, err)
	t.Cleanup(func() { _ = worker.Close() })
	return worker, server, r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryCommandArrivesAsSentAndInOrder(t *testing.T) {
	worker, _, r := connect(t)
	if h := worker.Hello; h.Version != protocol.Version || h.Incarnation != "first" {
		t.Errorf("got %+v", h)
	}
	commands := []protocol.Command{
		protocol.Start{Attempt: 1, Argv: []string{"\xff", ""}}, protocol.SetCPU{}, protocol.Stop{Grace: time.Second},
		protocol.Forget{}, protocol.Detach{Attempt: 2}, protocol.RemoveOutput{Attempts: []uint64{3}},
		protocol.Upgrade{Path: "/p"}, protocol.Shutdown{},
	}
	const rounds = 20_000 // far more than any buffer holds, while the worker takes none
	for range rounds {
		worker.Send(commands...)
	}
	for i := range rounds * len(commands) {
		got := <-r.commands
		if i%1001 == 0 && !cmp.Equal(got, commands[i%len(commands)]) {
			t.Fatalf("command %d is %#v", i, got)
		}
	}
}

func TestAStreamFollowsTheCommandsBeforeIt(t *testing.T) {
	worker, _, r := connect(t)
	worker.Send(protocol.Forget{}, protocol.Forget{})
	go func() { <-r.commands; <-r.commands }()
	usage, err := worker.Measure(t.Context())
	if _, ok := usage[2]; !ok {
		t.Errorf("got %v, %v", usage, err)
	}
}

func TestClosingDeliversWhatIsQueued(t *testing.T) {
	worker, server, _ := connect(t)
	server.Report(protocol.Exited{Attempt: 7})
	must(t, server.Close())
	if got, err := worker.Recv(); err != nil || len(got) != 1 || got[0].Attempt != 7 {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := worker.Recv(); err == nil {
		t.Error("the connection has not ended")
	}
	worker.Send(protocol.Shutdown{}) // dropped, without blocking
}

func TestStreams(t *testing.T) {
	worker, server, r := connect(t)
	echo, err := worker.Attach(1)
	must(t, err)
	_, err = io.WriteString(echo, "ping")
	must(t, err)
	whole, err := worker.Output(1, false)
	must(t, err)
	for want, stream := range map[string]io.Reader{"ping": echo, "some": whole} {
		if got, err := io.ReadAll(stream); string(got) != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}

	follow := func() io.ReadCloser {
		stream, err := worker.Output(1, true)
		must(t, err)
		_, err = io.ReadFull(stream, make([]byte, 4))
		must(t, err)
		return stream
	}
	must(t, follow().Close())
	<-r.left
	cut := follow()
	must(t, server.Close())
	if _, err := io.ReadAll(cut); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("output that was cut short gave %v", err)
	}
}

func TestConnectGivesUpWithItsContext(t *testing.T) {
	silent, conn := net.Pipe()
	defer silent.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := protocol.Connect(ctx, conn); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
