// Package e2e tests the real binary as its users meet it: real servers, cgroups, terminals and Unix
// users, with nothing mocked but a directory of users. As root it adds users whose names begin with
// allot-e2e-, and the groups medium and high if they are missing, and removes what it added.
// Start reading at harness_test.go.
package e2e
