// Package pods finds the pods that have metrics, through kubectl.
package pods

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const patience = 20 * time.Second

// Selection is one value of --metrics-from.
type Selection struct {
	selector, namespace, port, path string
	// ServerPort is tried on a pod that declares none.
	ServerPort string
}

var (
	selectorShape = regexp.MustCompile(`^[\w./=!(), -]+$`)
	optionShapes  = map[string]*regexp.Regexp{
		"namespace": regexp.MustCompile(`^(\*|[a-z0-9][a-z0-9-]*)$`),
		"port":      regexp.MustCompile(`^[a-z0-9-]+$`),
		"path":      regexp.MustCompile(`^/[\w./-]*$`),
	}
)

// Parse reads kubernetes:SELECTOR, with any options after it as in a URL's query.
func Parse(typed string) (Selection, error) {
	rest, isKubernetes := strings.CutPrefix(strings.TrimSpace(typed), "kubernetes:")
	selector, query, _ := strings.Cut(rest, "?")
	if selector = strings.TrimSpace(selector); !isKubernetes || !selectorShape.MatchString(selector) {
		return Selection{}, errors.New("must be kubernetes: and a label selector, as in kubernetes:app=vllm")
	}
	options := map[string]string{}
	for _, option := range strings.FieldsFunc(query, func(r rune) bool { return r == '&' }) {
		name, value, _ := strings.Cut(option, "=")
		if shape := optionShapes[name]; shape == nil || !shape.MatchString(value) {
			return Selection{}, errors.New("takes namespace, port and path after the selector, as in kubernetes:app=vllm?namespace=serving&port=8000&path=/metrics")
		}
		options[name] = value
	}
	return Selection{selector: selector, namespace: options["namespace"], port: options["port"], path: options["path"]}, nil
}

func (s Selection) String() string { return "kubernetes:" + s.selector }

// Pod is one that has a node, and has not ended.
type Pod struct {
	// Name has the namespace before it, in a selection of all namespaces.
	Name string
	Node string
	// Addresses are where its metrics may be, the likeliest first. It has none before it has an IP.
	Addresses []string
	IsReady   bool
}

type manifest struct {
	Metadata struct {
		Name, Namespace string
		Annotations     map[string]string
	}
	Spec struct {
		NodeName   string
		Containers []struct{ Ports []port }
	}
	Status struct {
		Phase, PodIP string
		Conditions   []condition
	}
}

type port struct {
	Name, Protocol string
	ContainerPort  int
}

type condition struct{ Type, Status string }

// List returns the pods, and the CPU time that kubectl took for that.
func (s Selection) List(ctx context.Context) (found []Pod, cost time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	command := exec.CommandContext(ctx, "kubectl", "get", "pods", "--selector="+s.selector, "--output=json")
	if s.namespace == "*" {
		command.Args = append(command.Args, "--all-namespaces")
	} else if s.namespace != "" {
		command.Args = append(command.Args, "--namespace="+s.namespace)
	}
	command.WaitDelay = time.Second // a credential plugin may outlive it
	text, err := command.Output()
	if state := command.ProcessState; state != nil {
		cost = state.UserTime() + state.SystemTime()
	}
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case errors.Is(err, exec.ErrNotFound):
		return nil, cost, errors.New("kubectl is not on the PATH")
	case err != nil && ctx.Err() != nil:
		return nil, cost, fmt.Errorf("kubectl gave no answer within %v", patience)
	case exited && len(bytes.TrimSpace(exit.Stderr)) > 0:
		said := bytes.TrimSpace(exit.Stderr)
		return nil, cost, fmt.Errorf("kubectl said: %.300s", said[bytes.LastIndexByte(said, '\n')+1:])
	case err != nil:
		return nil, cost, fmt.Errorf("kubectl: %w", err)
	}
	found, err = s.read(text)
	return found, cost, err
}

func (s Selection) read(text []byte) (found []Pod, err error) {
	var list struct{ Items []manifest }
	if err := json.Unmarshal(text, &list); err != nil {
		return nil, fmt.Errorf("kubectl gave no list of pods: %w", err)
	}
	for _, m := range list.Items {
		if phase := m.Status.Phase; phase == "Succeeded" || phase == "Failed" || m.Spec.NodeName+m.Status.PodIP == "" {
			continue
		}
		pod := Pod{Name: m.Metadata.Name, Node: m.Spec.NodeName, IsReady: m.Status.Phase != "Pending" && !slices.Contains(m.Status.Conditions, condition{"Ready", "False"})}
		if s.namespace == "*" {
			pod.Name = m.Metadata.Namespace + "/" + pod.Name
		}
		scheme := "http://"
		if m.Metadata.Annotations["prometheus.io/scheme"] == "https" {
			scheme = "https://"
		}
		path := "/" + strings.TrimPrefix(cmp.Or(s.path, m.Metadata.Annotations["prometheus.io/path"], "metrics"), "/")
		for _, port := range s.portsOf(&m) {
			if m.Status.PodIP != "" {
				pod.Addresses = append(pod.Addresses, scheme+net.JoinHostPort(m.Status.PodIP, port)+path)
			}
		}
		found = append(found, pod)
	}
	return found, nil
}

// portsOf returns the port that was asked for, or else annotated, or else all that are declared, those named for metrics first.
func (s Selection) portsOf(m *manifest) []string {
	wanted := cmp.Or(s.port, m.Metadata.Annotations["prometheus.io/port"])
	if _, err := strconv.ParseUint(wanted, 10, 16); err == nil {
		return []string{wanted}
	}
	var likely, others []string
	for _, container := range m.Spec.Containers {
		for _, p := range container.Ports {
			switch number := strconv.Itoa(p.ContainerPort); {
			case cmp.Or(p.Protocol, "TCP") != "TCP" || (wanted != "" && p.Name != wanted):
			case strings.Contains(p.Name, "metrics"):
				likely = append(likely, number)
			default:
				others = append(others, number)
			}
		}
	}
	if len(likely)+len(others) == 0 && wanted == "" && s.ServerPort != "" {
		return []string{s.ServerPort}
	}
	return append(likely, others...)
}
