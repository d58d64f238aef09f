package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"loadcell/internal/judge/compare"
	"loadcell/internal/judge/trend/history"
	"loadcell/internal/measure/runner"
	"loadcell/internal/measure/target/launch"
	"loadcell/internal/measure/unmeasured"
	"loadcell/internal/plan"
	"loadcell/internal/record"
	"loadcell/internal/record/labels"
	"loadcell/internal/show"
	"loadcell/internal/study"
)

// runFlags are the flags of every command that measures.
type runFlags struct {
	out, nonce   string
	json, resume bool
	dryRun       bool
	conductor    study.Conductor
	gates        []string
	labels       labels.Set
	settings     *plan.Settings
	shard        shardFlags
	fleet        fleetFlags
}

// addTo adds the flags, with the plan's of those scopes.
func (f *runFlags) addTo(cmd *cobra.Command, scopes ...string) {
	cmd.Flags().SortFlags = false
	f.settings = plan.NewSettings(append(scopes, plan.ForAll)...)
	addFlags(cmd, f.settings.List...)
	cmd.Flags().StringVar(&f.nonce, "nonce", "", "text that sets this run's prompts apart from other runs' (default random, or from --start-at)")
	addLabelFlag(cmd, &f.labels)
	addOutFlag(cmd, &f.out)
	addJSONFlag(cmd, &f.json)
	endGroup(cmd, "Run")
}

func (f *runFlags) addGates(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.gates, "gate", nil, "a condition that decides the exit status, such as 'ttft_ms.p95 <= 500'; may be repeated")
	endGroup(cmd, "Verdict")
}

// applyTo completes a plan from the flags.
func (f *runFlags) applyTo(cmd *cobra.Command, experiment *record.Plan) error {
	if rounds := f.settings.Plan.Rounds; cmd.Flags().Changed("rounds") && (rounds < 1 || rounds > 10_000) {
		return errors.New("--rounds must be from 1 to 10000")
	}
	experiment.Command = cmd.Name()
	if err := f.settings.ApplyTo(experiment); err != nil {
		return err
	}
	gates, err := parseGates(experiment, f.gates)
	experiment.Gates = append(experiment.Gates, gates...)
	// A label that a gate reads is written down.
	return cmp.Or(err, plan.CheckSecrets(*experiment))
}

// parseGates checks gates from the command line, where each is its own name.
func parseGates(experiment *record.Plan, expressions []string) (gates []record.Gate, err error) {
	for _, expr := range expressions {
		if err := compare.CheckExpression(experiment, expr); err != nil {
			return nil, fmt.Errorf("--gate %s: %w", expr, err)
		}
		gates = append(gates, record.Gate{Name: expr, Expr: expr})
	}
	return gates, nil
}

// measure runs a plan, then judges and shows whatever it recorded.
func measure(cmd *cobra.Command, experiment record.Plan, flags *runFlags) error {
	if err := flags.applyTo(cmd, &experiment); err != nil {
		return err
	}
	if flags.dryRun {
		return dryRun(cmd, &experiment, flags)
	}
	return runPlan(cmd, experiment, flags)
}

func (f *runFlags) options(cmd *cobra.Command, progress io.Writer) runner.Options {
	options := runner.Options{
		Out: f.out, Resume: f.resume, Nonce: f.nonce, Version: version(), CommandLine: redactedCommand(cmd), Watcher: show.NewLive(progress),
		Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(), Labels: f.labels, Conductor: f.conductor,
	}
	if f.json {
		options.Stdout = options.Stderr
	}
	return options
}

func runPlan(cmd *cobra.Command, experiment record.Plan, flags *runFlags) error {
	return runAndJudge(cmd, &experiment, flags.json, func(ctx context.Context, progress io.Writer) (*record.Dir, error) {
		options := flags.options(cmd, progress)
		if err := cmp.Or(flags.fleet.applyTo(cmd, &options), flags.shard.applyTo(cmd, &experiment, &options)); err != nil {
			return nil, err
		}
		dir, err := runner.Run(ctx, experiment, options)
		if _, failed := errors.AsType[*unmeasured.Error](err); failed && dir == nil && flags.out != "" {
			history.MarkFailure(flags.out)
		}
		return dir, err
	})
}

// runAndJudge guards a run against signals, and then judges whatever it recorded.
func runAndJudge(cmd *cobra.Command, experiment *record.Plan, asJSON bool, run func(ctx context.Context, progress io.Writer) (*record.Dir, error)) error {
	ctx, progress, stop := interruptOnHangup(cmd.Context(), experiment, cmd.ErrOrStderr())
	defer stop()
	cmd.SetContext(ctx)
	// During the run, a write to a closed pipe is an error, and does not end the program.
	closedPipes := make(chan os.Signal, 1)
	signal.Notify(closedPipes, syscall.SIGPIPE)
	dir, err := run(ctx, progress)
	signal.Stop(closedPipes)
	if dir != nil {
		err = judge(cmd, dir, judging{json: asJSON, runError: err})
	}
	if ctx.Err() != nil {
		return exitError(exitInterrupted)
	}
	return err
}

// interruptOnHangup makes a hang-up, and a closed pipe behind the progress that it returns,
// act as Ctrl-C does, so that teardowns run. A watched job is the user's work, and goes on.
// A hang-up often comes twice, so it is caught until stop.
func interruptOnHangup(parent context.Context, plan *record.Plan, stderr io.Writer) (ctx context.Context, progress io.Writer, stop func()) {
	if slices.ContainsFunc(plan.Workloads, func(w record.Workload) bool { return len(w.Stages) > 0 }) {
		launch.OutliveHangups()
		return parent, stderr, func() {}
	}
	ctx, stop = context.WithCancel(parent)
	progress = stderr
	if file, ok := stderr.(*os.File); ok && !term.IsTerminal(int(file.Fd())) {
		progress = pipeWriter{file, stop}
	}
	if signal.Ignored(syscall.SIGHUP) { // as under nohup
		return ctx, progress, stop
	}
	interrupt := stop
	ctx, release := signal.NotifyContext(ctx, syscall.SIGHUP)
	return ctx, progress, func() {
		release()
		interrupt()
	}
}

// pipeWriter tells of its reader's end. SIGPIPE cannot, since a server's closed socket raises it too.
type pipeWriter struct {
	file   *os.File
	closed func()
}

func (w pipeWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	if launch.IsClosedPipe(err) {
		w.closed()
	}
	return n, err
}
