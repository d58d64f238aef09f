package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"loadcell/internal/measure/api/engines"
	"loadcell/internal/measure/api/modellist"
	"loadcell/internal/measure/wire"
)

// ErrSilent means that no connection, or no TLS handshake, was made in time.
var ErrSilent = errors.New("the server did not answer")

// Models asks the server which models it has. With an error it returns those of the pages before.
func (c *Client) Models(ctx context.Context) (list modellist.List, err error) {
	err = list.Read(func(after string) (modellist.Page, error) { return c.modelPage(ctx, after, &list) }, c.Endpoint.modelName)
	return list, err
}

// modelPage fetches the models that follow one, and notes the answer's status in the list.
func (c *Client) modelPage(ctx context.Context, after string, list *modellist.List) (page modellist.Page, err error) {
	address := c.Endpoint.sibling(cmp.Or(c.Endpoint.API.modelsPath, "/models"))
	if after != "" {
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&after_id="+url.QueryEscape(after), "&")
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	response, err := c.Fetch(ctx, address, "")
	if errors.Is(err, context.DeadlineExceeded) && !connected.Load() && after == "" {
		return page, ErrSilent
	}
	if err != nil {
		return page, err
	}
	defer response.Body.Close()
	list.Status = response.StatusCode
	list.RetryAfter = wire.RetryAfter(response.StatusCode, response.Header)
	if response.StatusCode != http.StatusOK {
		return page, StatusError(response.StatusCode)
	}
	err = json.NewDecoder(io.LimitReader(response.Body, wire.MaxEventBytes)).Decode(&page)
	return page, err
}

// Engine returns the server's engine and version, as far as it tells. A vendor is not asked.
func (c *Client) Engine(ctx context.Context, models modellist.List) (engine, version string) {
	if c.Endpoint.IsVendor() {
		return "", ""
	}
	return engines.Identify(models.Owner, func(path string) []byte { return c.getPage(ctx, path) }, c.Endpoint.tidy)
}

func (c *Client) getPage(ctx context.Context, path string) []byte {
	body, err := c.Get(ctx, c.Endpoint.AtRoot(path))
	if err != nil {
		return nil
	}
	defer body.Close()
	page, _ := io.ReadAll(io.LimitReader(body, wire.MaxEventBytes)) // one that is cut off does not parse
	return page
}
