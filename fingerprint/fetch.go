package fingerprint

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/muster/muster"
)

// An HTTPRequest is a request without a body, for [Host.Fetch].
type HTTPRequest struct {
	// Method is GET if empty.
	Method string
	// URL is held by a recording, less any user name and password.
	URL string
	// Header is never recorded, so it is the place for a token.
	Header http.Header
	// Limit bounds the response's body, in bytes. Zero means [DefaultLimit].
	Limit int64
	// NoProxy makes the request pass by the proxy of an [http.Transport], as one
	// for a metadata service must. What a transport of another type does is up
	// to its author.
	NoProxy bool

	// Redact gives what a recording may hold of a 2xx response's body, which
	// must lead the probe to the same result. It must not modify its argument.
	// Without it, and for any other status, a recording holds no body.
	Redact func(body []byte) []byte
	// RecordHeaders names the response's headers that a recording may hold.
	RecordHeaders []string
}

// An HTTPResponse is a whole response.
type HTTPResponse struct {
	StatusCode int
	Header     http.Header
	Body       []byte
}

// requestKey carries the HTTPRequest to a recorder's transport.
type requestKey struct{}

// Fetch makes one request with h.HTTP. It follows no redirect and does not
// retry, and any status is a response rather than an error. The error wraps
// [errors.ErrUnsupported] if h.HTTP is nil, and [muster.ErrLimit] for a body
// past the limit.
func (h Host) Fetch(ctx context.Context, req HTTPRequest) (HTTPResponse, error) {
	if h.HTTP == nil {
		return HTTPResponse{}, lacks("HTTP client")
	}
	r, err := http.NewRequestWithContext(context.WithValue(ctx, requestKey{}, req), req.Method, req.URL, nil)
	if err != nil {
		return HTTPResponse{}, err
	}
	for name, values := range req.Header {
		for _, v := range values {
			r.Header.Add(name, v)
		}
	}
	client := *h.HTTP
	client.CheckRedirect = noRedirect
	if req.NoProxy {
		client.Transport = withoutProxy(client.Transport)
	}
	resp, err := client.Do(r)
	if err != nil {
		return HTTPResponse{}, err
	}
	defer resp.Body.Close()
	body, err := readBody(resp.Body, req.Limit)
	if err != nil {
		return HTTPResponse{}, fmt.Errorf("%s %s: %w", r.Method, r.URL.Redacted(), err)
	}
	return HTTPResponse{resp.StatusCode, resp.Header, body}, nil
}

func noRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// withoutProxy leaves the caller's transport as it is. Its copy serves one
// request, and so keeps no connection open.
func withoutProxy(transport http.RoundTripper) http.RoundTripper {
	switch t := transport.(type) {
	case nil, unnamedTransport: // The default one obeys HTTP_PROXY.
		return &http.Transport{DisableKeepAlives: true}
	case recordingTransport:
		t.live = withoutProxy(t.live)
		return t
	case *http.Transport:
		if t != nil && t.Proxy != nil {
			t = t.Clone()
			t.Proxy, t.DisableKeepAlives = nil, true
			return t
		}
	}
	return transport
}

func readBody(r io.Reader, limit int64) ([]byte, error) {
	limit = min(cmp.Or(max(limit, 0), DefaultLimit), 1<<62)
	body, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(body)) > limit {
		return nil, fmt.Errorf("the response is %w of %d bytes", muster.ErrLimit, limit)
	}
	return body, err
}
