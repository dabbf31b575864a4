package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/allot/allot/client"
)

// The demo's jobs, in steps of work.
const (
	lowSteps  = 8
	highAfter = 2
	highSteps = 3
)

func newDemoCommand() *cobra.Command {
	var step time.Duration
	var work int
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a preemption on a throwaway server",
		Long: `Start a throwaway server, fill it with work in pool low, and submit work to pool high.
One low job is suspended, and later carries on from where it was. Nothing is left behind.`,
		Example: "  allot demo",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if work > 0 {
				countPrimes(cmd.OutOrStdout(), work, step)
				return nil
			}
			return runDemo(cmd.Context(), cmd.OutOrStdout(), step)
		},
	}
	step = time.Second
	cmd.Flags().Var(durationFlag(&step), "step", "how long each step of the jobs' work takes (default 1s)")
	cmd.Flags().IntVar(&work, "work", 0, "be one of the demo's jobs, for this many steps")
	_ = cmd.Flags().MarkHidden("work")
	return cmd
}

// countPrimes is the jobs' work. A step is many short slices, so that time spent suspended is not
// taken for work.
func countPrimes(w io.Writer, steps int, step time.Duration) {
	const slices = 50
	isPrime := func(n int) bool {
		for d := 2; d*d <= n; d++ {
			if n%d == 0 {
				return false
			}
		}
		return true
	}
	n, primes := 2, 0
	for i := range steps {
		for range slices {
			for end := time.Now().Add(step / slices); time.Now().Before(end); n++ {
				if isPrime(n) {
					primes++
				}
			}
		}
		say(w, "step %d of %d: %s so far", i+1, steps, counted(primes, "prime"))
	}
}

func runDemo(ctx context.Context, out io.Writer, step time.Duration) (err error) {
	ctx, release := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	defer release()
	server, err := startThrowaway()
	if err != nil {
		return err
	}
	d := &demo{throwaway: server, out: out, step: step, began: time.Now()}
	if err = d.play(ctx); ctx.Err() != nil {
		err = exitError{exitSignal + int(syscall.SIGINT), errors.New("interrupted")}
	}
	if failure := server.stop(); failure != nil {
		return errors.Join(failure, err)
	}
	say(out, "The server, its cgroups and %s are gone.", server.dir)
	if err == nil {
		say(out, "To try it yourself: `allot serve`, then `allot run --queue high -- COMMAND`.")
	}
	return err
}

type demo struct {
	*throwaway
	step  time.Duration
	began time.Time

	mu  sync.Mutex
	out io.Writer
}

func (d *demo) tell(who, format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	say(d.out, "%5.1fs  %-6s  %s", time.Since(d.began).Seconds(), who, fmt.Sprintf(format, args...))
}

func (d *demo) play(ctx context.Context) error {
	nodes, err := d.client.Nodes(ctx)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		say(d.out, "A throwaway server in %s has %s (%s).", d.dir, slotText(node.Capacity), modeText(node.Enforcement.Mode))
	}
	say(d.out, "Two jobs in pool low will fill it, and then a job in pool high will need room.")
	fmt.Fprintln(d.out)

	jobs, running := errgroup.WithContext(ctx)
	var underWay sync.WaitGroup
	for _, name := range []string{"low-1", "low-2"} {
		underWay.Add(1)
		reached := sync.OnceFunc(underWay.Done)
		jobs.Go(func() error {
			defer reached()
			return d.job(running, name, "low", lowSteps, reached)
		})
	}
	underWay.Wait()
	jobs.Go(func() error { return d.job(running, "high-1", "high", highSteps, func() {}) })
	if err := jobs.Wait(); err != nil {
		return err
	}
	return d.account(ctx)
}

// job submits a job, and tells its changes and its output until it ends. It calls underWay from
// step highAfter on.
func (d *demo) job(ctx context.Context, name, pool string, steps int, underWay func()) error {
	receipt, err := d.client.Submit(ctx, client.Submission{
		Name: name, Pool: pool, Dir: "/", Slot: client.Resources{VCores: 1, MemoryMB: 128},
		Argv: client.Texts([]string{d.program, "demo", "--work", strconv.Itoa(steps), "--step", d.step.String()}),
	})
	if err != nil {
		return err
	}
	d.tell(name, "submitted to %s as job %d: %s", receipt.Placement.Pool, receipt.ID, slotText(receipt.Slot))

	output, input := io.Pipe()
	var following errgroup.Group
	following.Go(func() error {
		defer input.Close()
		return d.client.Logs(ctx, receipt.ID, client.LogOptions{Follow: true}, input)
	})
	following.Go(func() error {
		defer output.Close()
		for lines, n := bufio.NewScanner(output), 1; lines.Scan(); n++ {
			if d.tell(name, "  %s", lines.Text()); n >= highAfter {
				underWay()
			}
		}
		return nil
	})
	var last client.State
	job, err := d.client.Watch(ctx, receipt.ID, func(e client.Event) {
		switch state := e.Job.State; {
		case state == last:
		case state == client.Suspended:
			d.tell(name, "SUSPENDED%s: frozen, with its memory kept", forWhom(e.Job))
		case state == client.Running && last == client.Suspended:
			d.tell(name, "RESUMED, from where it was")
		case state == client.Running:
			d.tell(name, "running")
		}
		last = e.Job.State
	})
	if err = errors.Join(err, following.Wait()); err != nil {
		return err
	}
	if job.State != client.Succeeded {
		return errors.New(endText(job))
	}
	d.tell(name, "succeeded")
	return nil
}

func (d *demo) account(ctx context.Context) error {
	by := []string{"pool"}
	rows, err := d.client.Usage(ctx, client.UsageQuery{By: by})
	if err != nil {
		return err
	}
	fmt.Fprintln(d.out)
	say(d.out, "Each pool is charged vcore-seconds and memory-seconds; a suspended job pays only for its memory.")
	fmt.Fprintln(d.out)
	printUsage(d.out, by, rows)
	fmt.Fprintln(d.out)
	return nil
}
