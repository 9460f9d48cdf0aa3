package catalog

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/muster/muster"
)

// Health is how well something is. Of two, the greater is worse and wins. The
// zero value, HealthAny, means that it is not known.
type Health int

// The healths, with Consul's numbers.
const (
	HealthAny Health = iota
	HealthPassing
	HealthWarning
	HealthCritical
	HealthMaintenance
)

const notHealth = "is not HEALTH_PASSING, HEALTH_WARNING, HEALTH_CRITICAL or HEALTH_MAINTENANCE"

func (h Health) known() bool { return h >= HealthPassing && h <= HealthMaintenance }

func healthNames() []string {
	return []string{"HEALTH_ANY", "HEALTH_PASSING", "HEALTH_WARNING", "HEALTH_CRITICAL", "HEALTH_MAINTENANCE"}
}

// String returns Consul's name, such as "HEALTH_PASSING", or else the number.
func (h Health) String() string { return enumName(h, healthNames()) }

// MarshalText returns Consul's name, and fails if there is none.
func (h Health) MarshalText() ([]byte, error) { return marshalEnum(h, healthNames()) }

// UnmarshalText reads Consul's name.
func (h *Health) UnmarshalText(text []byte) error { return unmarshalEnum(h, text, healthNames()) }

// A Protocol is what a port speaks. The zero value is unspecified.
type Protocol int

// The protocols, with Consul's numbers.
const (
	ProtocolUnspecified Protocol = iota
	ProtocolTCP
	ProtocolHTTP
	ProtocolHTTP2
	ProtocolGRPC
	ProtocolMesh
)

const notProtocol = "is not a protocol; use TCP, HTTP, HTTP2, GRPC or MESH, or leave it unspecified"

func (p Protocol) valid() bool { return p >= ProtocolUnspecified && p <= ProtocolMesh }

// ValidateProtocol returns a [*muster.FieldError] unless p is one of the constants.
func ValidateProtocol(p Protocol) error {
	if !p.valid() {
		return &muster.FieldError{Value: p.String(), Reason: notProtocol}
	}
	return nil
}

func protocolNames() []string {
	return []string{"PROTOCOL_UNSPECIFIED", "PROTOCOL_TCP", "PROTOCOL_HTTP", "PROTOCOL_HTTP2", "PROTOCOL_GRPC", "PROTOCOL_MESH"}
}

// String returns Consul's name, such as "PROTOCOL_TCP", or else the number.
func (p Protocol) String() string { return enumName(p, protocolNames()) }

// MarshalText returns Consul's name, and fails if there is none.
func (p Protocol) MarshalText() ([]byte, error) { return marshalEnum(p, protocolNames()) }

// UnmarshalText reads Consul's name.
func (p *Protocol) UnmarshalText(text []byte) error { return unmarshalEnum(p, text, protocolNames()) }

func enumName[E ~int](e E, names []string) string {
	if e < 0 || int(e) >= len(names) {
		return strconv.Itoa(int(e))
	}
	return names[e]
}

func marshalEnum[E ~int](e E, names []string) ([]byte, error) {
	if e < 0 || int(e) >= len(names) {
		return nil, &muster.FieldError{Value: strconv.Itoa(int(e)), Reason: fmt.Sprintf("is not from 0 to %d", len(names)-1)}
	}
	return []byte(names[e]), nil
}

func unmarshalEnum[E ~int](e *E, text []byte, names []string) error {
	for i, name := range names {
		if name == string(text) {
			*e = E(i)
			return nil
		}
	}
	return valueError(string(text), "is not one of "+strings.Join(names, ", "))
}
