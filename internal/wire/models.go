package wire

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

// ErrSilent means that no connection, or no TLS handshake, was made in time.
var ErrSilent = errors.New("the server did not answer")

// Models asks the server which models it has.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	response, err := c.control.RoundTrip(c.Endpoint.newRequest(ctx, c.Endpoint.sibling(cmp.Or(c.Endpoint.API.modelsPath, "/models")), nil))
	if errors.Is(err, context.DeadlineExceeded) && !connected.Load() {
		return nil, ErrSilent
	}
	if err != nil {
		return nil, plainHTTPError(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("HTTP %d", response.StatusCode)
	}
	var list struct {
		Data []struct {
			ID string `json:"id"`
		} `json:"data"`
		// Ollama has these in place of Data, and llama.cpp beside it.
		Models []struct {
			Name string `json:"name"`
		} `json:"models"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxEventBytes)).Decode(&list); err != nil {
		return nil, err
	}
	var names []string
	for _, model := range list.Data {
		names = append(names, c.Endpoint.modelName(model.ID))
	}
	if len(names) == 0 {
		for _, model := range list.Models {
			names = append(names, c.Endpoint.modelName(model.Name))
		}
	}
	return names, nil
}
