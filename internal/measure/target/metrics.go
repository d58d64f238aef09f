package target

import (
	"context"
	"io"
	"slices"
	"time"

	"loadcell/internal/measure/api"
	"loadcell/internal/measure/sample"
	"loadcell/internal/measure/sample/pods"
	"loadcell/internal/measure/sample/prometheus"
	"loadcell/internal/measure/wire"
	"loadcell/internal/secret"
)

// metricsSources returns none if there is nowhere to look. It scrapes at once, but not for so long that a start at a set time is missed.
func (t *Target) metricsSources(ctx context.Context, model string, startAt time.Time) (sources []sample.Source, err error) {
	if t.metrics == nil {
		if t.metrics, err = t.newFleet(model); err != nil {
			return nil, err
		}
	}
	if !startAt.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(startAt)/2)
		defer cancel()
	}
	return t.metrics.Open(ctx), nil
}

func (t *Target) newFleet(model string) (*prometheus.Fleet, error) {
	// Over a connection that is kept, a balancer would pass for one of its replicas. Pods and long lists are no balancers.
	named := len(t.Variant.MetricsURLs)
	bystander, err := wire.NewBystander(t.Variant, named == 0 || named > prometheus.ManyMembers)
	if err != nil {
		return nil, err
	}
	fleet := prometheus.NewFleet(model, func(ctx context.Context, address string) (io.ReadCloser, error) {
		return t.fetchMetrics(ctx, bystander, address)
	})
	for _, typed := range t.Variant.MetricsURLs {
		if err := fleet.AddURL(typed); err != nil {
			return nil, err
		}
	}
	for _, typed := range t.Variant.MetricsFrom {
		selection, err := pods.Parse(typed)
		if err != nil {
			return nil, err
		}
		if t.Client != nil {
			selection.ServerPort = t.Client.Endpoint.URL.Port()
		}
		fleet.AddPods(selection.String(), selection.List)
	}
	for _, client := range t.Clients {
		if addresses := client.Endpoint.MetricsURLs(model); len(addresses) > 0 && !t.Variant.NoProbe {
			fleet.AddServer(addresses)
		}
	}
	return fleet, nil
}

// fetchMetrics sends the server's headers and key only to the scheme, host and port of one of its
// own URLs. The client is looked up for each scrape, since it may be replaced between trials.
func (t *Target) fetchMetrics(ctx context.Context, bystander *wire.Bystander, typed string) (io.ReadCloser, error) {
	address, err := api.ParseURL(typed)
	if err != nil {
		return nil, err
	}
	for _, client := range t.Clients {
		if own := client.Endpoint.URL; address.Scheme == own.Scheme && address.Host == own.Host && address.User == nil {
			return client.Get(ctx, typed)
		}
	}
	return api.GetText(ctx, bystander.Fetch, address)
}

// isOnlyAWayIn reports whether a local URL leads to a fleet elsewhere, as a gateway or a forwarded
// port does, or is but one of the fleet's. This machine's readings would then pass for the fleet's.
func (t *Target) isOnlyAWayIn() bool {
	if t.Client == nil || t.PID != 0 {
		return false
	}
	addresses := t.Variant.URLs()
	for _, typed := range t.Variant.MetricsURLs {
		_, address := secret.SplitName(typed)
		addresses = append(addresses, address)
	}
	return len(t.Variant.MetricsFrom) > 0 || slices.ContainsFunc(addresses, func(typed string) bool {
		address, err := api.ParseURL(typed)
		return err == nil && !IsLocal(address.Hostname())
	})
}
