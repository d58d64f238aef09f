// Package cluster has a cluster's own scheduler place the shards of a load:
// Kubernetes through kubectl, and Slurm through srun.
package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"loadcell/internal/kit/quantity"
	"loadcell/internal/kit/setting"
)

// Job is one command of loadcell's, run once for each shard.
type Job struct {
	Shards int
	// Args are loadcell's arguments. They hold no credential.
	Args []string
	// Dir is the absolute path of the results, which every shard sees there and may write to.
	Dir string
	// Files are the absolute paths of what shards only read, such as --data and --ca-cert.
	Files []string
	// KeyEnv names the variable that holds the API key, if there is one.
	KeyEnv string
	// Limit is how long after its start the scheduler ends the job; 0 is never.
	Limit time.Duration
}

// Scheduler runs jobs on a cluster.
type Scheduler interface {
	// Run waits until every shard has ended, writes what they printed to output, and leaves
	// nothing in the cluster. A shard that fails ends no other, and makes the error a
	// *ShardsFailedError. If ctx ends first, so do the shards, and the error wraps its own.
	Run(ctx context.Context, job Job, output io.Writer) error
	// StartDelay is the time that all shards have to be running.
	StartDelay() time.Duration
}

// ShardsFailedError says that a job ran to its end, and that some of its shards did not succeed.
type ShardsFailedError struct {
	// Tail is the end of what those shards and the scheduler said.
	Tail string
}

func (e *ShardsFailedError) Error() string { return "not every shard succeeded:\n" + e.Tail }

func newJobName() string { return "loadcell-" + strings.ToLower(rand.Text()[:8]) }

// roundUp returns how many units it takes to cover d.
func roundUp(d, unit time.Duration) int64 { return int64((d + unit - 1) / unit) }

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(len(lines)-n, 0):], "\n")
}

// failure explains a program's error by what it said, if it said anything.
func failure(what, said string, err error) error {
	if said = lastLines(said, 5); said != "" {
		return fmt.Errorf("%s: %s", what, said)
	}
	return fmt.Errorf("%s: %w", what, err)
}

// Settings is a scheduler as it is being set.
type Settings struct {
	// List has them all. ForKubernetes and ForSlurm have those that apply to each, after --start-in, which they share.
	setting.List
	ForKubernetes, ForSlurm setting.List

	startIn    delay
	kubernetes Kubernetes
	slurm      Slurm
}

// NewSettings returns the defaults.
func NewSettings() *Settings {
	s := &Settings{kubernetes: Kubernetes{image: "loadcell"}}
	k := &s.kubernetes
	startIn := setting.New("start-in", &s.startIn, fmt.Sprintf("time for all shards to be running before the load starts (default %v on Kubernetes, %v on Slurm)", kubernetesDelay, slurmDelay))
	s.ForKubernetes = setting.List{
		startIn,
		setting.New("image", &k.image, "Kubernetes: an image of this version of loadcell"),
		setting.New("namespace", &k.namespace, "Kubernetes: the namespace (default kubectl's)"),
		setting.New("volume", &k.claim, "Kubernetes: the PersistentVolumeClaim for results (default a hostPath, which all nodes must share)"),
		setting.New("mount", &k.mount, "Kubernetes: where that volume is mounted, both here and in the pods"),
		setting.New("secret", &k.secret, "Kubernetes: the Secret that holds the API key, under the name that --api-key-env gives"),
		setting.New("host-network", &k.hostNetwork, "Kubernetes: use the nodes' network, not the pods'"),
	}
	s.ForSlurm = setting.List{
		startIn,
		setting.New("slurm-option", &s.slurm.options, "Slurm: an option to pass on, as in --slurm-option=--partition=cpu; may be repeated"),
		setting.New("program", &s.slurm.program, "Slurm: the path of loadcell on the nodes (default this executable's)"),
	}
	s.List = slices.Concat(s.ForKubernetes, s.ForSlurm[1:])
	return s
}

// Scheduler returns the scheduler of that name, ready to run jobs from this machine.
func (s *Settings) Scheduler(name string) (scheduler Scheduler, err error) {
	var client string
	switch name {
	case "kubernetes":
		client = "kubectl"
		scheduler, err = s.Kubernetes()
	case "slurm":
		client = "srun"
		scheduler, err = s.Slurm()
	default:
		err = fmt.Errorf("there is no scheduler called %q; choose kubernetes or slurm", name)
	}
	if err != nil {
		return nil, err
	}
	if _, err := exec.LookPath(client); err != nil {
		return nil, fmt.Errorf("--on %s needs %s, which is not on the PATH; install it, or run loadcell on a machine that has it", name, client)
	}
	return scheduler, nil
}

// delay is --start-in, or 0 if that was not given.
type delay quantity.Duration

func (d *delay) UnmarshalText(text []byte) error {
	if (*quantity.Duration)(d).UnmarshalText(text) != nil || time.Duration(*d) < time.Second || time.Duration(*d) > 24*time.Hour {
		return errors.New("want a duration from 1s to 24h")
	}
	return nil
}

func (d delay) String() string { return quantity.Duration(d).String() }
