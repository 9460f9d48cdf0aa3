package probes

import (
	"io"
	"reflect"
	"strings"

	"github.com/muster/muster"
	"github.com/muster/muster/internal/jsondoc"
	"github.com/muster/muster/internal/show"
	"github.com/muster/muster/internal/text"
)

const maxSettingsFile = 1 << 20

// ReadSettings reads the JSON form of [Settings], in UTF-8 or UTF-16 and of up to
// 1 MiB, and validates it. It refuses a key that is unknown or repeated, so that
// a slip is not taken for a default. A mistake in the text is a [*muster.FieldError].
func ReadSettings(r io.Reader) (Settings, error) {
	data, err := text.Read(r, maxSettingsFile)
	if err != nil {
		return Settings{}, err
	}
	s, err := decodeSettings(data)
	if err != nil {
		return Settings{}, err
	}
	return s, nil
}

func decodeSettings(data []byte) (s Settings, _ error) {
	objects, err := jsondoc.Parse(data)
	if err != nil {
		return s, err
	}
	if len(objects) != 1 {
		return s, &muster.FieldError{Reason: "the file must hold one object"}
	}
	if err := checkSettingKeys(objects[0], reflect.TypeFor[Settings]()); err != nil {
		return s, err
	}
	if err := objects[0].Decode(&s); err != nil {
		return s, err
	}
	return s, s.Validate()
}

// checkSettingKeys reports the first key under v that t lacks or v repeats.
func checkSettingKeys(v jsondoc.Value, t reflect.Type) error {
	if t.Kind() == reflect.Slice {
		for _, item := range v.Items() {
			if err := checkSettingKeys(item, t.Elem()); err != nil {
				return err
			}
		}
	}
	if t.Kind() != reflect.Struct || !v.IsObject() {
		return nil
	}
	var known []string
	types := map[string]reflect.Type{}
	for field := range t.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "-" {
			known, types[key] = append(known, key), field.Type
		}
	}
	seen := map[string]bool{}
	for key, child := range v.Children() {
		if types[key] == nil {
			if near, ok := show.Nearest(key, known); ok {
				return child.Errorf("", "unknown setting; did you mean %q?", near)
			}
			return child.Errorf("", "unknown setting; the choices are %s", strings.Join(known, ", "))
		}
		if seen[key] {
			return child.Errorf("", "the key is repeated")
		}
		seen[key] = true
		if err := checkSettingKeys(child, types[key]); err != nil {
			return err
		}
	}
	return nil
}
