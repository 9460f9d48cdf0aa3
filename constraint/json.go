package constraint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/muster/muster"
)

// plainRequirements has the fields of Requirements without its methods.
type plainRequirements Requirements

// requirementsJSON hides the fields that hold Exprs behind their texts.
type requirementsJSON struct {
	plainRequirements
	Constraints []string       `json:"constraints,omitempty"`
	Affinities  []affinityJSON `json:"affinities,omitempty"`
}

type affinityJSON struct {
	Expr   string `json:"expr"`
	Weight int    `json:"weight"`
}

// MarshalJSON implements [json.Marshaler]. It refuses Requirements that are not
// valid, as they could not be read back.
func (r Requirements) MarshalJSON() ([]byte, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	j := requirementsJSON{plainRequirements: plainRequirements(r)}
	for _, e := range r.Constraints {
		j.Constraints = append(j.Constraints, e.String())
	}
	for _, a := range r.Affinities {
		j.Affinities = append(j.Affinities, affinityJSON{a.Expr.String(), a.Weight})
	}
	return marshalUnescaped(j)
}

// marshalUnescaped leaves it to the caller's encoder whether "<" and ">", of which
// tests are full, are escaped.
func marshalUnescaped(v any) ([]byte, error) {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSpace(b.Bytes()), err
}

// UnmarshalJSON implements [json.Unmarshaler]. It replaces all of r, or nothing
// if the result would not be valid. It refuses an unknown key, since to skip one
// would admit nodes that the writer meant to keep out. Each fault is a
// [*muster.FieldError].
func (r *Requirements) UnmarshalJSON(data []byte) error {
	var j *requirementsJSON
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&j); err != nil {
		return requirementsError(err)
	} else if j == nil {
		return nil
	}
	read := Requirements(j.plainRequirements)
	for i, text := range j.Constraints {
		e, err := Parse(text)
		if err != nil {
			return &muster.FieldError{Path: fmt.Sprintf("constraints[%d]", i), Reason: err.Error(), Err: err}
		}
		read.Constraints = append(read.Constraints, e)
	}
	for i, a := range j.Affinities {
		e, err := Parse(a.Expr)
		if err != nil {
			return &muster.FieldError{Path: fmt.Sprintf("affinities[%d].expr", i), Reason: err.Error(), Err: err}
		}
		read.Affinities = append(read.Affinities, Affinity{e, a.Weight})
	}
	if err := read.Validate(); err != nil {
		return err
	}
	*r = read
	return nil
}

// requirementsError words a decoder's error without the names of private types.
func requirementsError(err error) error {
	e, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return &muster.FieldError{Reason: clip(strings.TrimPrefix(err.Error(), "json: ")), Err: err}
	}
	path := strings.TrimPrefix(e.Field, "plainRequirements.")
	want := e.Type.Kind().String()
	switch want {
	case "struct":
		want = "object"
	case "slice":
		want = "array"
	case "int":
		want = "integer"
	}
	return &muster.FieldError{Path: path, Reason: fmt.Sprintf("found a JSON %s, want a JSON %s", clip(e.Value), want)}
}
