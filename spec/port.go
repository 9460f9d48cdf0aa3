package spec

// A Port is one entry of a firewall: a number or a range, a slash and a
// protocol, such as "80/tcp" or "30000-32767/udp".
//
// Firewalls add and remove entries literally, so ports are compared as text:
// "30080/tcp" is not in a list that holds "30000-32767/tcp". Only
// [Port.CoveredBy] and [Firewall.CoveredBy] read them as numbers.
type Port string
