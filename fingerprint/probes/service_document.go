package probes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/muster/muster/fingerprint"
)

// maxDocument is far above the largest real one: 512 KiB of GCE's metadata,
// with every byte escaped.
const maxDocument = 4 << 20

// errImitation marks an answer from something other than the service asked for.
var errImitation = errors.New("not the real service")

func imitation(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errImitation, fmt.Sprintf(format, args...))
}

// askDocument gets a JSON object as a T, which clean, if not nil, rids of
// secrets. A recording holds that T and nothing else, so a field that a probe
// does not declare can reach neither a node nor a bug report.
func askDocument[T any](ctx context.Context, s service, req fingerprint.HTTPRequest, clean func(*T)) (*T, fingerprint.HTTPResponse, error) {
	decode := func(body []byte) *T {
		var doc *T
		// A field of another type than expected loses only itself.
		err := json.Unmarshal(body, &doc)
		if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); err != nil && (!ok || mistyped.Field == "") {
			return nil
		}
		if doc != nil && clean != nil {
			clean(doc)
		}
		return doc
	}
	req.Limit = maxDocument
	req.Redact = func(body []byte) []byte {
		kept, _ := json.Marshal(decode(body)) // What was decoded can be encoded.
		return kept
	}
	resp, err := s.ask(ctx, req)
	if err != nil {
		return nil, resp, err
	}
	doc := decode(resp.Body)
	if doc == nil {
		return nil, resp, imitation("%s is not a JSON object", s.root+req.URL)
	}
	return doc, resp, nil
}

// An optional is a JSON value whose zero differs from its absence. One of
// another type is absent.
type optional[T bool | int | uint64] struct{ value *T }

func (o *optional[T]) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &o.value) != nil {
		o.value = nil
	}
	return nil
}

func (o optional[T]) MarshalJSON() ([]byte, error) { return json.Marshal(o.value) }

// String returns "" for an absent value.
func (o optional[T]) String() string {
	if o.value == nil {
		return ""
	}
	return fmt.Sprint(*o.value)
}

// firstItem returns the first item of a list, or the zero one.
func firstItem[T any](list []T) (item T) {
	if len(list) > 0 {
		return list[0]
	}
	return item
}
