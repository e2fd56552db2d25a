pub fn stages() -> Vec<termflow_api::StageType> {
    vec![]
}
