// Package etcdrollout lets package rollout drive a real etcd on loopback. Its
// operator, in operator_test.go, shows how to observe a cluster and take each step.
package etcdrollout
