//! Tells MSK clusters apart by their brokers' names. The API gives a connector no cluster id, and
//! one region's connectors can be on many clusters.

/// False where the names do not tell, as through a tunnel. One cluster has other names for public
/// and multi-VPC access, so only the part that they share is compared.
pub fn are_different_clusters<'a>(one: &str, other: impl IntoIterator<Item = &'a str>) -> bool {
    let theirs: Vec<String> = other.into_iter().filter_map(cluster_of).collect();
    let ours = one.split(',').find_map(cluster_of);
    ours.is_some_and(|ours| !theirs.is_empty() && !theirs.contains(&ours))
}

/// `b-1-public.orders.ab12cd.c2.kafka.…` is of `orders.ab12cd.c2`, and
/// `boot-ab12cd.c1.kafka-serverless.…` of `ab12cd.c1`.
fn cluster_of(address: &str) -> Option<String> {
    let address = address.trim().to_lowercase();
    if let Some((host, _)) = address.split_once(".kafka-serverless.") {
        return Some(host.split_once('-')?.1.to_owned());
    }
    let (host, _) =
        address.split_once(".kafka.").filter(|(_, rest)| rest.contains(".amazonaws."))?;
    let labels: Vec<&str> = host.split('.').collect();
    Some(labels.get(labels.len().checked_sub(3)?..)?.join("."))
}
