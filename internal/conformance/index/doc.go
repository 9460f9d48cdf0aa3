// Package index measures constraint's Index beside Kubernetes' node selector.
// Each benchmark reports its own ratios: "x-scan" is how many times faster it is
// than package scan in the same run.
package index
