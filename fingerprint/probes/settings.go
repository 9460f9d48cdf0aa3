package probes

import "errors"

// Settings are the operator's choices for the built-in probes. The zero value
// is the defaults. What the operator keeps back for the system is not a
// setting, but the Reserved resources of the base Node.
//
// The JSON form is stable and leaves out secrets, so it can travel in a
// recording.
type Settings struct {
	CPU CPUSettings `json:"cpu,omitzero"`
}

// Validate reports every mistake in s.
func (s Settings) Validate() error {
	return errors.Join(
		s.CPU.validate(),
	)
}
