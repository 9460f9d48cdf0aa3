package jsondoc_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/jsondoc"
)

func TestErrorsNameThePlace(t *testing.T) {
	for file, want := range map[string]string{
		`{"a": 1,}`:                          "line 1, column 9: not valid JSON: invalid character '}' looking for beginning of object key string",
		"{}\n{\"é\": x}":                     "line 2, column 7: not valid JSON: invalid character 'x' looking for beginning of value",
		"{} // note":                         "line 1, column 4: not valid JSON: invalid character '/' looking for beginning of value",
		`{“a”: 1}`:                           "line 1, column 2: not valid JSON: invalid character '“' looking for beginning of object key string",
		`{"a": {"b": 1}, "b": ":", "a": 2}`:  `line 1, column 27: the key "a" is already set at line 1`,
		"{}]":                                "line 1, column 3: not valid JSON: invalid character ']' looking for beginning of value",
		"[{},\n":                             "line 1, column 5: the file ends in the middle of a value: it is truncated",
		"[{}, 3]":                            "line 1, column 6: [1]: found 3, want an object",
		`{"List": [{"N": 1}, {"N": "x"}]}`:   `line 1, column 27: List[1].N: found "x", want a whole number`,
		`{"list": [{"Text": {}}]}`:           "line 1, column 20: list[0].Text: found an object, want text",
		`{"List": [{}, [1]]}`:                "line 1, column 15: List[1]: found a list, want an object",
		`{"List": {"a": 1}}`:                 "line 1, column 10: List: found an object, want a list",
		`{"List": [{"Plain": 1}]}`:           "line 1, column 21: List[0].Plain: found 1, want text in quotes",
		`{"List": [{"Flag": "true"}]}`:       `line 1, column 20: List[0].Flag: found "true", want true or false`,
		`{"Map": {"a\u001b": "", "b": [2]}}`: "line 1, column 30: Map.b: found a list, want text",
		`{"Map": {"a\u001b": []}}`:           `line 1, column 21: Map.a\x1b: found a list, want text`,
		"{\"List\": \"\u009b2J\"}":           `line 1, column 10: List: found "\u009b2J", want a list`,
	} {
		objects, err := jsondoc.Parse([]byte(file))
		if err == nil {
			err = objects[0].Decode(new(struct {
				Map  map[string]jsondoc.Text
				List []struct {
					N     jsondoc.Int
					Text  jsondoc.Text
					Plain string
					Flag  bool
				}
			}))
		}
		if err == nil || err.Error() != want {
			t.Errorf("%s\n got %v\nwant %s", file, err, want)
		}
	}
}

// rebuild puts v together from its children.
func rebuild(t *testing.T, v jsondoc.Value) any {
	switch {
	case v.IsObject():
		object := map[string]any{}
		for key, member := range v.Members() {
			object[key] = rebuild(t, member)
		}
		return object
	case v.IsArray():
		items := []any{}
		for _, item := range v.Items() {
			items = append(items, rebuild(t, item))
		}
		return items
	}
	var scalar any
	if err := v.Decode(&scalar); err != nil {
		t.Fatal(err)
	}
	return scalar
}

func FuzzChildrenAreWhatTheLibraryFinds(f *testing.F) {
	f.Add([]byte(` { "a\"}" : [ 1 , -2e3,"\\", {} ,[ ] ] , "" :null,"b":{"c":true} } `))
	f.Fuzz(func(t *testing.T, data []byte) {
		data = bytes.ToValidUTF8(data, nil)
		objects, err := jsondoc.Parse(data)
		var want map[string]any
		if json.Unmarshal(data, &want) != nil || want == nil {
			return
		}
		if errors.Is(err, muster.ErrLimit) || err != nil && strings.Contains(err.Error(), "is already set") {
			return // The library has no such rules.
		}
		if err != nil || len(objects) != 1 || !reflect.DeepEqual(rebuild(t, objects[0]), want) {
			t.Fatalf("%s gives %d objects and %v", data, len(objects), err)
		}
	})
}
