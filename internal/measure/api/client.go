package api

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"loadcell/internal/measure/api/errortext"
	"loadcell/internal/measure/api/gateway"
	"loadcell/internal/measure/wire"
	"loadcell/internal/record"
)

// Client talks to one endpoint. It follows no redirect and retries nothing.
type Client struct {
	*wire.Client
	Endpoint *Endpoint

	groupHeader string
	groups      gateway.GroupNames
}

// NewClient returns a client for a variant, which must be closed. Keys are those of the variant's command, or nil.
func NewClient(variant record.Variant, keys gateway.Keys) (*Client, error) {
	endpoint, err := newEndpoint(variant, keys)
	if err != nil {
		return nil, err
	}
	client, err := wire.NewClient(&endpoint.Destination, variant)
	if err != nil {
		return nil, err
	}
	return &Client{Client: client, Endpoint: endpoint, groupHeader: variant.GroupByHeader}, nil
}

// Send starts a call and returns. When the call has ended, however it ended,
// done gets its reply; done must not block, nor call the client.
func (c *Client) Send(ctx context.Context, call wire.Call, done func(*wire.Reply)) {
	call.GroupHeader = c.groupHeader
	s := newDecoder(c.Endpoint.API, !c.Endpoint.Streams(), call, func(reply *wire.Reply) {
		reply.Error = c.Endpoint.tidy(reply.Error)
		reply.FinishReason = c.Endpoint.tidy(reply.FinishReason)
		reply.Model = c.Endpoint.modelName(reply.Model)
		reply.Fingerprint = c.Endpoint.echoes.Remove(reply.Fingerprint)
		reply.Group = c.groups.Of(reply.Group, c.Endpoint.echoes)
		if reply.Status == http.StatusUnauthorized && c.Endpoint.keys != nil {
			c.Endpoint.keys.Refused()
		}
		done(reply)
	})
	s.enough = c.Endpoint.enough
	c.Start(ctx, call, &s.Stream)
}

// Do sends a call and waits for its reply.
func (c *Client) Do(ctx context.Context, call wire.Call) *wire.Reply {
	replies := make(chan *wire.Reply, 1)
	c.Send(ctx, call, func(reply *wire.Reply) { replies <- reply })
	return <-replies
}

// MetricsURLs returns where the server may have its Prometheus text, the likeliest first: most
// engines, TensorRT-LLM, NIM, and llama.cpp's router, which wants the model. A vendor's has none.
func (e *Endpoint) MetricsURLs(model string) []string {
	if vendorKeys[strings.ToLower(e.URL.Hostname())] != "" {
		return nil
	}
	addresses := []string{e.AtRoot("/metrics"), e.AtRoot("/prometheus/metrics"), e.AtRoot("/v1/metrics")}
	if model != "" {
		separator := "?"
		if e.URL.RawQuery != "" {
			separator = "&"
		}
		addresses = append(addresses, addresses[0]+separator+"model="+url.QueryEscape(model))
	}
	return addresses
}

// AtRoot returns the URL of a path of the server outside its API. A whole URL is returned as it is.
func (e *Endpoint) AtRoot(path string) string {
	if strings.Contains(path, "://") {
		return path
	}
	address := *e.URL
	path, query, _ := strings.Cut(path, "?")
	root := strings.TrimSuffix(e.prefix, e.API.root)
	plainRoot, _ := url.PathUnescape(root) // the prefix was escaped by url itself
	path = "/" + strings.TrimPrefix(path, "/")
	address.Path = plainRoot + path
	address.RawPath = root + path
	address.RawQuery = cmp.Or(query, address.RawQuery)
	return address.String()
}

// StatusError is an answer other than 200.
type StatusError int

func (e StatusError) Error() string { return fmt.Sprintf("HTTP %d", int(e)) }

// Get fetches an address, unmeasured. The endpoint's headers, which may hold a
// key, go with it only to the endpoint's own host and port.
func (c *Client) Get(ctx context.Context, typed string) (io.ReadCloser, error) {
	address, err := ParseURL(typed)
	if err != nil {
		return nil, err
	}
	return GetText(ctx, c.Fetch, address)
}

// GetText returns the body of a page, or a StatusError.
func GetText(ctx context.Context, fetch func(ctx context.Context, address *url.URL, accept string) (*http.Response, error), address *url.URL) (io.ReadCloser, error) {
	response, err := fetch(ctx, address, "text/plain, */*")
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, StatusError(response.StatusCode)
	}
	return response.Body, nil
}

// Command sends an empty request to a path of the server outside its API. A refusal is a StatusError, with the server's words.
func (c *Client) Command(ctx context.Context, path string) error {
	address, err := ParseURL(c.Endpoint.AtRoot(path))
	if err != nil {
		return err
	}
	response, err := c.PostTo(ctx, address, wire.Call{})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, wire.KeptBodyBytes)) // the status says enough
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%w: %s", StatusError(response.StatusCode), cmp.Or(c.Endpoint.tidy(errortext.Of(body)), http.StatusText(response.StatusCode)))
	}
	return nil
}
