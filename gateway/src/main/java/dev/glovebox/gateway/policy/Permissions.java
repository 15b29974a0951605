package dev.glovebox.gateway.policy;

import java.util.List;

/**
 * A sandbox's policy with what the operator has set for its project.
 *
 * @param ceiling traffic must be allowed by this as well
 * @param openedRanges private ranges that are open to the project
 */
public record Permissions(NetworkPolicy policy, NetworkPolicy ceiling, List<Cidr> openedRanges) {}
