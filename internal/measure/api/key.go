package api

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"loadcell/internal/kit/setting"
	"loadcell/internal/measure/api/gateway"
	"loadcell/internal/record"
	"loadcell/internal/secret"
)

// keyValue is a key as it stands in a header. One that comes with a scheme, as in "Api-Key KEY", gets no other.
func (e *Endpoint) keyValue(header, key string) string {
	if header != authorization || (e.keyHeaderIsGiven && strings.Contains(key, " ")) {
		return key
	}
	return "Bearer " + key
}

// follow has each request carry the latest key, in those of the KeyHeaders that no --header has replaced.
func (e *Endpoint) follow(keys gateway.Keys, first string) {
	names := slices.DeleteFunc(slices.Clone(e.KeyHeaders), func(name string) bool { return e.Header.Get(name) != e.keyValue(name, first) })
	e.keys = keys
	e.echoes = e.echoes.With(keys.Issued())
	e.Authorize = func(header http.Header) {
		key := keys.Key()
		for _, name := range names {
			header.Set(name, e.keyValue(name, key))
		}
	}
}

// authorize sets the headers that carry credentials, and returns those.
func (e *Endpoint) authorize(variant record.Variant) (secrets []string, err error) {
	if user := e.URL.User; user != nil {
		password, _ := user.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		e.Header.Set("Authorization", "Basic "+basic)
		secrets = append(secrets, basic)
		e.URL.User = nil
	}
	if variant.APIKeyCommand != "" {
		return secrets, nil
	}
	keyName := variant.APIKeyEnv
	if keyName == "" && e.URL.Scheme == "https" {
		keyName = vendorKeys[strings.ToLower(e.URL.Hostname())]
	}
	if key := strings.TrimSpace(os.Getenv(keyName)); key != "" {
		if !httpguts.ValidHeaderFieldValue(key) {
			return nil, fmt.Errorf("the key in %s has a line break or control character in it", keyName)
		}
		e.setKey(key, variant)
		secrets = append(secrets, key)
	} else if variant.APIKeyEnv != "" {
		// Not quoted back: people paste the key itself here.
		return nil, setting.Blame(errors.New("the variable that --api-key-env names is not set; give the variable's name, not the key, and export it first"), "api-key-env")
	} else if variant.APIKeyHeader != "" {
		return nil, setting.Refuse("api-key-header", "needs a key: give --api-key-env or --api-key-command")
	}
	return secrets, nil
}

const authorization = "Authorization"

// setKey puts the key in the API's own header and, since servers and gateways that copy an API
// often read only a Bearer key, there too. So it works without a probe.
// The user, or else the probe, may have chosen the one header to use.
func (e *Endpoint) setKey(key string, variant record.Variant) {
	own := e.API.keyHeader
	if own == "" && e.isAzure() && !strings.HasPrefix(key, "eyJ") { // an Entra token, a JWT, is taken only as a Bearer key
		own = "Api-Key"
	}
	switch {
	case variant.APIKeyHeader != "":
		e.KeyHeaders = []string{http.CanonicalHeaderKey(variant.APIKeyHeader)}
		e.keyHeaderIsGiven = true
	case own == "":
		e.KeyHeaders = []string{authorization}
	case variant.KeyHeader != "":
		e.KeyHeaders = []string{variant.KeyHeader}
	case e.isUnder(strings.TrimPrefix(e.API.vendorHost, "api.")) || e.isUnder(azureDomains...) || e.Header.Get(authorization) != "":
		e.KeyHeaders = []string{own}
	default:
		e.KeyHeaders = []string{own, authorization}
	}
	for _, name := range e.KeyHeaders {
		e.Header.Set(name, e.keyValue(name, key))
	}
}

// secretsOf returns the credentials that a variant's requests carry, so that a server's echo of one can be removed.
func secretsOf(variant record.Variant, keys []string) secret.Set {
	var finder secret.Finder
	for _, key := range keys {
		finder.Add(key)
	}
	for _, line := range variant.Headers {
		finder.Header(line)
	}
	finder.JSON(variant.ExtraBody)
	finder.URL(variant.URL)
	return finder.Set()
}

// modelName returns a name that the server gave, as it may be written down.
// The one that the user gave is no secret, though a header may repeat it.
func (e *Endpoint) modelName(name string) string {
	if strings.TrimSuffix(name, ":latest") == strings.TrimSuffix(e.model, ":latest") {
		return name
	}
	return e.echoes.Conceal(name)
}

const maxErrorRunes = 500

// tidy makes a server's message fit for a record: short, on one line, and
// without any credential that the server echoed.
func (e *Endpoint) tidy(message string) string {
	if message == "" {
		return ""
	}
	message = strings.Join(strings.Fields(e.echoes.Remove(message)), " ")
	if runes := []rune(message); len(runes) > maxErrorRunes {
		return string(runes[:maxErrorRunes]) + "…"
	}
	return strings.ToValidUTF8(message, "\uFFFD")
}
