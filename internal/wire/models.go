package wire

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// Models asks the server which models it has.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	response, err := c.control.Do(c.Endpoint.newRequest(ctx, c.Endpoint.sibling("/models"), nil))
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
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxEventBytes)).Decode(&list); err != nil {
		return nil, err
	}
	var names []string
	for _, model := range list.Data {
		names = append(names, model.ID)
	}
	return names, nil
}
