#[test]
fn loads_its_dependency() {
    assert!(smallvec::SmallVec::<[u8; 2]>::new().is_empty());
}

#[test]
fn already_fails() {
    panic!();
}
