package muster

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// A Value is a typed attribute of a device: an integer or a float, each with an
// optional unit such as "MiB", or a string or a boolean.
//
// Values are immutable and comparable. == compares them as written, so 16 GiB
// is not 16384 MiB; constraints compare them by amount. The zero Value holds
// nothing.
//
// In JSON a Value is an object such as {"int": 16, "unit": "GiB"}, {"float":
// 0.5}, {"string": "Enabled"} or {"bool": true}. The floats that JSON lacks are
// the strings "NaN", "+Inf" and "-Inf".
type Value struct {
	kind valueKind
	bits uint64 // the integer, float or boolean
	text string // the string, or a number's unit
}

type valueKind uint8

const (
	kindInt valueKind = iota + 1
	kindFloat
	kindString
	kindBool
)

// IntValue returns the integer v in the given unit, which may be empty.
func IntValue(v int64, unit string) Value { return Value{kindInt, uint64(v), unit} }

// FloatValue returns the float v in the given unit, which may be empty.
func FloatValue(v float64, unit string) Value {
	if math.IsNaN(v) {
		v = math.NaN() // One NaN, as JSON could not keep them apart.
	}
	return Value{kindFloat, math.Float64bits(v), unit}
}

// StringValue returns the string v.
func StringValue(v string) Value { return Value{kind: kindString, text: v} }

// BoolValue returns the boolean v.
func BoolValue(v bool) Value {
	if v {
		return Value{kind: kindBool, bits: 1}
	}
	return Value{kind: kindBool}
}

// Int returns v's integer, and whether it holds one.
func (v Value) Int() (int64, bool) {
	if v.kind != kindInt {
		return 0, false
	}
	return int64(v.bits), true
}

// Float returns v's float, and whether it holds one. An integer is not a float.
func (v Value) Float() (float64, bool) {
	if v.kind != kindFloat {
		return 0, false
	}
	return math.Float64frombits(v.bits), true
}

// Text returns v's string, and whether it holds one.
func (v Value) Text() (string, bool) {
	if v.kind != kindString {
		return "", false
	}
	return v.text, true
}

// Bool returns v's boolean, and whether it holds one.
func (v Value) Bool() (value, ok bool) {
	return v.kind == kindBool && v.bits == 1, v.kind == kindBool
}

// Unit returns the unit of a number, or "" if v has none.
func (v Value) Unit() string {
	if v.kind == kindString {
		return ""
	}
	return v.text
}

// String returns v as a person would write it, such as "16 GiB" or "true".
func (v Value) String() string {
	var number string
	switch v.kind {
	case kindInt:
		number = strconv.FormatInt(int64(v.bits), 10)
	case kindFloat:
		number = strconv.FormatFloat(math.Float64frombits(v.bits), 'g', -1, 64)
	case kindBool:
		return strconv.FormatBool(v.bits == 1)
	default:
		return v.text
	}
	if v.text == "" {
		return number
	}
	return number + " " + v.text
}

type valueJSON struct {
	Int    *int64     `json:"int,omitempty"`
	Float  *floatJSON `json:"float,omitempty"`
	String *string    `json:"string,omitempty"`
	Bool   *bool      `json:"bool,omitempty"`
	Unit   string     `json:"unit,omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (v Value) MarshalJSON() ([]byte, error) {
	j := valueJSON{Unit: v.Unit()}
	switch v.kind {
	case kindInt:
		j.Int = new(int64(v.bits))
	case kindFloat:
		j.Float = new(floatJSON(math.Float64frombits(v.bits)))
	case kindString:
		j.String = &v.text
	case kindBool:
		j.Bool = new(v.bits == 1)
	}
	return json.Marshal(j)
}

// UnmarshalJSON implements [json.Unmarshaler]. It refuses an object that holds
// two values, or a unit without a number.
func (v *Value) UnmarshalJSON(data []byte) error {
	var j valueJSON
	if err := json.Unmarshal(data, &j); err != nil {
		return fmt.Errorf(`device attribute: want an object such as {"int": 16, "unit": "GiB"}: %w`, err)
	}
	var found []Value
	if j.Int != nil {
		found = append(found, IntValue(*j.Int, j.Unit))
	}
	if j.Float != nil {
		found = append(found, FloatValue(float64(*j.Float), j.Unit))
	}
	if len(found) == 0 && j.Unit != "" {
		return fmt.Errorf(`device attribute: the unit %q needs an "int" or a "float"`, j.Unit)
	}
	if j.String != nil {
		found = append(found, StringValue(*j.String))
	}
	if j.Bool != nil {
		found = append(found, BoolValue(*j.Bool))
	}
	switch len(found) {
	case 0:
		*v = Value{}
	case 1:
		*v = found[0]
	default:
		return errors.New(`device attribute: give only one of "int", "float", "string" and "bool"`)
	}
	return nil
}

// floatJSON is a float64 whose infinities and NaN survive JSON, as strings.
type floatJSON float64

func (f floatJSON) MarshalJSON() ([]byte, error) {
	if x := float64(f); math.IsNaN(x) || math.IsInf(x, 0) {
		return json.Marshal(strconv.FormatFloat(x, 'g', -1, 64))
	}
	return json.Marshal(float64(f))
}

func (f *floatJSON) UnmarshalJSON(data []byte) error {
	switch string(data) {
	case `"NaN"`:
		*f = floatJSON(math.NaN())
	case `"+Inf"`:
		*f = floatJSON(math.Inf(1))
	case `"-Inf"`:
		*f = floatJSON(math.Inf(-1))
	default:
		return json.Unmarshal(data, (*float64)(f))
	}
	return nil
}
