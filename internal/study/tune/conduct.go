package tune

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"loadcell/internal/judge/optimum"
	"loadcell/internal/judge/tuning"
	"loadcell/internal/measure/unmeasured"
	"loadcell/internal/plan"
	"loadcell/internal/record"
	"loadcell/internal/record/bouts"
	"loadcell/internal/study"
)

// errBudget ends a bout that would outlast the budget.
var errBudget = errors.New("the budget is spent")

// closingTime is kept of a budget, for stopping the last server and writing the report.
func closingTime(budget time.Duration) time.Duration {
	return max(budget/50, min(budget/10, 15*time.Second))
}

type conductor struct {
	lab    study.Lab
	plan   *record.Plan
	log    *bouts.Log
	ledger *tuning.Ledger
	known  []record.Variant
	// The time of earlier runs is spentBefore, and this one began at began.
	spentBefore time.Duration
	began       time.Time
}

// Conductor runs a tuning from where it has got to. Its budget counts from began.
func Conductor(began time.Time) study.Conductor {
	return func(ctx context.Context, whole record.Plan, lab study.Lab) error {
		return (&conductor{lab: lab, plan: &whole, known: slices.Clone(whole.Variants), began: began}).conduct(ctx)
	}
}

func (c *conductor) conduct(ctx context.Context) error {
	err := c.catchUp()
	for err == nil && !c.log.Ended {
		if n := len(c.log.Bouts); n == 0 || c.log.Bouts[n-1].Done {
			err = cmp.Or(c.choose(c.left()), c.save())
		}
		if err == nil && !c.log.Ended {
			err = c.run(ctx)
		}
	}
	return err
}

// catchUp reads back the bouts that are done, and makes their settings again.
func (c *conductor) catchUp() (err error) {
	if c.log, err = bouts.Read(c.lab.Dir); err != nil {
		return err
	}
	c.ledger = tuning.NewLedger(c.plan, c.log)
	for _, before := range c.log.Settings {
		now, err := c.make(before.Point)
		if err != nil {
			return err
		}
		was, _ := json.Marshal(before)
		if is, _ := json.Marshal(now); !bytes.Equal(was, is) {
			return study.RefusalError{Err: fmt.Errorf("the experiment has changed since %s was started, so their trials would not be comparable: the variant %s differs. Undo the change, or start a new run without --resume", c.lab.Dir.Path, before.Variant.Name)}
		}
	}
	trials, _, err := c.lab.Dir.ReadableTrials()
	for i := 0; err == nil && i < len(c.log.Bouts); i++ {
		bout := &c.log.Bouts[i]
		if bout.Done {
			err = c.ledger.Add(*bout, trials)
		} else { // it may have been killed before it could note its time
			bout.TookS = max(bout.TookS, secondsOf(bout.Number, trials))
		}
	}
	c.spentBefore = time.Duration(c.log.TookS() * float64(time.Second))
	return err
}

func (c *conductor) spent() time.Duration { return c.spentBefore + time.Since(c.began) }

// save writes the log, with the time that no bout has on its account.
func (c *conductor) save() error {
	c.log.BetweenS += max(c.spent().Seconds()-c.log.TookS(), 0)
	return unmeasured.Storage(c.log.Save(c.lab.Dir))
}

func secondsOf(bout int, trials []*record.TrialDir) (seconds float64) {
	for _, t := range trials {
		if t.Bout == bout {
			seconds += t.EndedS.Value
		}
	}
	return seconds
}

// make adds the variant at a point to those that are known, and returns it as it may be written down.
func (c *conductor) make(point optimum.Point) (bouts.Setting, error) {
	variant := c.known[0]
	if !slices.Equal(point, c.plan.Tune.Baseline) {
		var err error
		if variant, err = c.plan.Tune.Matrix.Variant(point); err != nil {
			return bouts.Setting{}, err
		}
		// As a-b with c, and a with b-c.
		for slices.ContainsFunc(c.known, func(v record.Variant) bool { return v.Name == variant.Name }) {
			variant.Name += "'"
		}
		c.known = append(c.known, variant)
	}
	alone := *c.plan
	alone.Variants = []record.Variant{variant}
	return bouts.Setting{Point: point, Variant: plan.Redacted(alone).Variants[0]}, plan.CheckSecrets(alone)
}

func (c *conductor) left() time.Duration {
	budget := time.Duration(c.plan.Tune.Budget)
	if budget == 0 {
		return math.MaxInt64
	}
	return budget - closingTime(budget) - c.spent()
}

// choose adds the next bout to the log, or that there is none.
func (c *conductor) choose(left time.Duration) error {
	step, more := next(c.ledger, left)
	if more && step.point != nil {
		if c.log.At(step.point).Point == nil {
			setting, err := c.make(step.point)
			if err != nil {
				return err
			}
			c.log.Settings = append(c.log.Settings, setting)
		}
		step.Variants = []string{c.log.At(step.point).Variant.Name}
	}
	c.log.OutOfBudget = left <= 0
	if c.log.Ended = !more; more {
		step.Number = len(c.log.Bouts) + 1
		c.log.Bouts = append(c.log.Bouts, step.Bout)
	}
	return nil
}

// run carries out the latest bout, and judges it.
func (c *conductor) run(ctx context.Context) error {
	bout := &c.log.Bouts[len(c.log.Bouts)-1]
	began, limit, cost := time.Now(), c.left(), costsOf(c.ledger)
	if c.plan.Tune.Budget > 0 && bout.Stage != bouts.Final { // a server that hangs must leave the final some time
		limit -= min(limit, time.Duration(cost.final(c.plan)*float64(time.Second))) / 2
	}
	if patience := c.ledger.PatienceS(); bout.Stage == bouts.Screen && patience < limit.Seconds() {
		limit = time.Duration(patience * float64(time.Second))
	}
	limited, cancel := context.WithTimeoutCause(ctx, limit, errBudget)
	defer cancel()
	err := c.lab.Play(limited, partOf(c.ledger, *bout, c.known, c.lab.Limits, func() time.Duration { return limit - time.Since(began) }))
	bout.TookS += time.Since(began).Seconds()
	if err != nil && ctx.Err() == nil && !unmeasured.IsStorage(err) && errors.Is(context.Cause(limited), errBudget) {
		bout.Cut, err = true, nil
	}
	if bout.Done = err == nil; bout.Done {
		err = c.judge(bout)
	}
	return errors.Join(err, c.save())
}

func (c *conductor) judge(bout *bouts.Bout) error {
	trials, _, err := c.lab.Dir.ReadableTrials()
	if err == nil {
		err = c.ledger.Add(*bout, trials)
	}
	switch l := c.ledger; {
	case err != nil:
		return &unmeasured.Error{Err: err}
	case bout.Stage == bouts.Screen:
		c.lab.Say("  " + describeStart(l.Starts[len(l.Starts)-1], c.plan.Tune.Metric()))
	case bout.Stage == bouts.Final && l.Finals[len(l.Finals)-1].LostReference():
		bout.Done = false
		return unmeasured.Errorf("%s failed in the final, so nothing could be compared with it; go on with --resume", bout.Variants[0])
	}
	return nil
}

func describeStart(s *tuning.Start, metric string) string {
	switch {
	case !s.Value.Known:
		return "it " + s.Because
	case s.Because != "":
		return fmt.Sprintf("%s is %.4g, but it %s", metric, s.Value.Value, s.Because)
	}
	return fmt.Sprintf("%s is %.4g", metric, s.Value.Value)
}
