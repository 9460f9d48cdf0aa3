package muster_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/muster/muster"
)

func TestValueForms(t *testing.T) {
	for _, tt := range []struct {
		value      muster.Value
		text, json string
	}{
		{muster.Value{}, "", `{}`},
		{muster.IntValue(0, ""), "0", `{"int":0}`},
		{muster.IntValue(math.MinInt64+1, "MiB"), "-9223372036854775807 MiB", `{"int":-9223372036854775807,"unit":"MiB"}`},
		{muster.FloatValue(2, "GHz"), "2 GHz", `{"float":2,"unit":"GHz"}`},
		{muster.FloatValue(math.Copysign(0, -1), ""), "-0", `{"float":-0}`},
		{muster.FloatValue(math.Float64frombits(0xfff8000000000abc), ""), "NaN", `{"float":"NaN"}`},
		{muster.FloatValue(math.Inf(1), "W"), "+Inf W", `{"float":"+Inf","unit":"W"}`},
		{muster.FloatValue(math.Inf(-1), ""), "-Inf", `{"float":"-Inf"}`},
		{muster.StringValue(""), "", `{"string":""}`},
		{muster.StringValue("16"), "16", `{"string":"16"}`},
		{muster.BoolValue(false), "false", `{"bool":false}`},
		{muster.BoolValue(true), "true", `{"bool":true}`},
	} {
		if got := tt.value.String(); got != tt.text {
			t.Errorf("%s: String() = %q, want %q", tt.json, got, tt.text)
		}
		if got, err := json.Marshal(tt.value); err != nil || string(got) != tt.json {
			t.Errorf("Marshal(%v) = %s, %v, want %s", tt.value, got, err, tt.json)
		}
		read := muster.StringValue("left over")
		if err := json.Unmarshal([]byte(tt.json), &read); err != nil || read != tt.value {
			t.Errorf("Unmarshal(%s) = %#v, %v, want %#v", tt.json, read, err, tt.value)
		}
	}
}

func TestValueHoldsOneType(t *testing.T) {
	type parts struct {
		i                              int64
		f                              float64
		s, unit                        string
		b, isInt, isFloat, isS, isBool bool
	}
	for v, want := range map[muster.Value]parts{
		{}:                          {},
		muster.IntValue(1, "W"):     {i: 1, unit: "W", isInt: true},
		muster.FloatValue(1.5, "W"): {f: 1.5, unit: "W", isFloat: true},
		muster.StringValue("W"):     {s: "W", isS: true},
		muster.BoolValue(true):      {b: true, isBool: true},
		muster.BoolValue(false):     {isBool: true},
	} {
		got := parts{unit: v.Unit()}
		got.i, got.isInt = v.Int()
		got.f, got.isFloat = v.Float()
		got.s, got.isS = v.Text()
		got.b, got.isBool = v.Bool()
		if got != want {
			t.Errorf("%#v gives %+v, want %+v", v, got, want)
		}
	}
}

func TestValueRefusesBadJSON(t *testing.T) {
	for in, want := range map[string]string{
		`"16 GiB"`:                  "want an object",
		`{"int":1.5}`:               "1.5",
		`{"float":"lots"}`:          "float",
		`{"int":1,"bool":true}`:     "only one",
		`{"string":"a","unit":"W"}`: `the unit "W" needs`,
	} {
		var v muster.Value
		if err := json.Unmarshal([]byte(in), &v); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Unmarshal(%s) = %v, want an error with %q", in, err, want)
		}
	}
}
