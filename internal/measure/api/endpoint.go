package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"loadcell/internal/kit/setting"
	"loadcell/internal/measure/api/gateway"
	"loadcell/internal/measure/wire"
	"loadcell/internal/record"
	"loadcell/internal/secret"
)

// Endpoint is where requests go, and what every one of them carries.
type Endpoint struct {
	API *Definition
	// Destination has the full address of the API's endpoint.
	wire.Destination
	// KeyHeaders are those that carry the API key.
	KeyHeaders       []string
	keyHeaderIsGiven bool
	// keys is nil for a key that stays the same.
	keys gateway.Keys

	// prefix is the escaped path that the API's paths hang from, such as "/v1".
	prefix string
	extra  fields
	echoes secret.Set
	// model is the one that the user named, if any.
	model    string
	noStream bool
	// pathGiven says that the user's URL ends in the API's path, and atRoot that a dialect has moved it.
	pathGiven, atRoot bool
	// enough results, if set, answer a batch of any size.
	enough int
}

// NewEndpoint resolves a variant's URL, headers and extra fields.
func NewEndpoint(variant record.Variant) (*Endpoint, error) { return newEndpoint(variant, nil) }

func newEndpoint(variant record.Variant, renewed gateway.Keys) (*Endpoint, error) {
	address, err := ParseURL(variant.URL)
	if err = cmp.Or(err, gateway.Check(variant)); err != nil {
		return nil, err
	}
	e := &Endpoint{Destination: wire.Destination{URL: address}, model: variant.Model, noStream: variant.NoStream}
	if err := e.resolvePath(variant.API); err != nil {
		return nil, err
	}
	e.Header = http.Header{
		"Content-Type": {"application/json"},
		"Accept":       {e.accept()},
		// A compressing proxy holds tokens back until it has enough of them.
		"Accept-Encoding": {"identity"},
		"User-Agent":      {"loadcell"},
	}
	for name, value := range e.API.headers {
		e.Header.Set(name, value)
	}
	keys, err := e.authorize(variant)
	first := ""
	if renewed != nil {
		first = renewed.Key()
		e.setKey(first, variant)
	}
	if err = cmp.Or(err, e.addHeaders(variant.Headers)); err != nil {
		return nil, err
	}
	e.echoes = secretsOf(variant, keys)
	if renewed != nil {
		e.follow(renewed, first)
	}
	e.extra, err = parseExtraBody(variant.ExtraBody)
	for _, name := range e.API.owns {
		if e.extra[name] != nil {
			return nil, setting.Refuse("extra-body", "cannot set %q: the workload makes the prompts", name)
		}
	}
	e.enough, _ = strconv.Atoi(string(e.extra[e.API.keepsBest]))
	return e, err
}

// ParseURL reads a server's address as people type it, with or without a scheme.
func ParseURL(typed string) (*url.URL, error) {
	typed = strings.TrimSpace(typed)
	if !strings.Contains(typed, "://") {
		typed = "http://" + typed
	}
	address, err := url.Parse(typed)
	// The URL is not quoted back, since it may hold a password.
	bad := setting.Blame(errors.New("the URL must look like localhost:8000, http://host:8000/v1 or https://host/v1/chat/completions"), "url")
	if err != nil || address.Hostname() == "" || (address.Scheme != "http" && address.Scheme != "https") {
		return nil, bad
	}
	if port, err := strconv.Atoi(cmp.Or(address.Port(), "80")); err != nil || port < 1 || port > 65535 {
		return nil, bad
	}
	if _, err := strconv.Atoi(address.Hostname()); err == nil {
		return nil, bad
	}
	address.Fragment = ""
	return address, nil
}

// resolvePath finds the API and its full path. A URL that ends in an API's
// path names that API.
func (e *Endpoint) resolvePath(name string) error {
	e.prefix = strings.TrimRight(e.URL.EscapedPath(), "/")
	named := apiAt(e.prefix)
	e.pathGiven = named != nil
	switch e.API = cmp.Or(named, apis[cmp.Or(name, chatAPI.Name)]); {
	case e.API == nil:
		return setting.Blame(fmt.Errorf("there is no API called %q; choose one of %s", name, strings.Join(Names(), ", ")), "api")
	case name != "" && name != e.API.Name:
		return setting.Blame(fmt.Errorf("the URL ends in %s, which is not the endpoint of --api %s; leave out one or the other", e.API.path, name), "api", "url")
	case named != nil:
		e.prefix = strings.TrimSuffix(e.prefix, named.path)
	case e.API.root == "":
		e.prefix = strings.TrimSuffix(strings.TrimSuffix(e.prefix, "/v1"), path.Dir(e.API.path))
	case !versioned.MatchString(e.prefix) && !e.isAzureBase():
		e.prefix += e.API.root
	}
	e.URL = e.sibling(e.API.path)
	return nil
}

// versioned matches a path that already has a part like /v1 or /v1beta.
var versioned = regexp.MustCompile(`/v\d`)

func (e *Endpoint) accept() string {
	switch {
	case !e.Streams():
		return "application/json"
	case e.API.framing == wire.Lines:
		return "application/x-ndjson, application/json"
	}
	return "text/event-stream, application/json"
}

func (e *Endpoint) addHeaders(lines []string) error {
	given := http.Header{}
	for _, line := range lines {
		name, value, ok := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		value = strings.Trim(value, " \t")
		if !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return setting.Blame(errors.New("a --header must be written as 'Name: value', on one line"), "header")
		}
		if name = http.CanonicalHeaderKey(name); slices.Contains(gateway.OwnHeaders, name) {
			return setting.Refuse("header", "cannot set %s, which loadcell sets itself", name)
		}
		given.Add(name, value)
		e.Header[name] = given[name]
		if strings.Contains(value, wire.ConversationMark) {
			e.ByConversation = append(e.ByConversation, name)
		}
	}
	return nil
}

// String is the endpoint's URL without its query, which may hold a key.
func (e *Endpoint) String() string { return e.URL.Scheme + "://" + e.URL.Host + e.URL.EscapedPath() }

// sibling returns the URL of another path of the same API.
func (e *Endpoint) sibling(path string) *url.URL {
	other := *e.URL
	other.RawPath = e.prefix + path
	other.Path, _ = url.PathUnescape(other.RawPath) // the prefix was escaped by url itself
	return &other
}

// azureDomains and vendorDomains are those of hosted APIs, which have none of an engine's own routes.
var (
	azureDomains  = []string{"openai.azure.com", "cognitiveservices.azure.com", "ai.azure.com", "api.cognitive.microsoft.com", "openai.azure.us"}
	vendorDomains = []string{
		"openai.com", "anthropic.com", "googleapis.com", "openrouter.ai", "deepseek.com", "mistral.ai", "groq.com", "x.ai",
		"together.xyz", "together.ai", "fireworks.ai", "deepinfra.com", "cerebras.ai", "cohere.ai", "cohere.com", "api.nvidia.com", "ollama.com",
	}
	azureDeployment = regexp.MustCompile(`/openai/deployments/[^/]+$`)
)

func (e *Endpoint) isUnder(domains ...string) bool {
	host := "." + strings.TrimSuffix(strings.ToLower(e.URL.Hostname()), ".")
	return slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix(host, "."+domain) })
}

// IsVendor reports whether this is a hosted API, which has none of an engine's own routes.
func (e *Endpoint) IsVendor() bool {
	isBedrock := strings.HasPrefix(e.URL.Hostname(), "bedrock-") && e.isUnder("amazonaws.com", "api.aws")
	return isBedrock || e.isAzure() || e.isUnder(vendorDomains...)
}

func (e *Endpoint) isAzure() bool { return e.isAzureBase() || e.isUnder(azureDomains...) }

// isAzureBase reports whether the path is one of Azure's, whose version is in the query.
func (e *Endpoint) isAzureBase() bool {
	isBase := strings.HasSuffix(e.prefix, "/openai") || strings.HasSuffix(e.prefix, "/models")
	return azureDeployment.MatchString(e.prefix) || (isBase && e.URL.Query().Has("api-version"))
}
