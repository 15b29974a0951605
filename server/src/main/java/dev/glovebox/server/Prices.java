package dev.glovebox.server;

import dev.glovebox.store.Usage;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;

/** An operator's price sheet, in any one currency. What it leaves out is free. */
public record Prices(Map<Item, Double> amounts) {
    /** Modelled on Vercel's list prices, in US dollars. */
    public static final Prices USUAL = new Prices(Map.of(
            Item.ACTIVE_CPU_HOUR,
            0.128,
            Item.MEMORY_GB_HOUR,
            0.0212,
            Item.MILLION_CREATIONS,
            0.6,
            Item.INGRESS_GB,
            0.15,
            Item.EGRESS_GB,
            0.15,
            Item.SNAPSHOT_GB_MONTH,
            0.08,
            Item.DRIVE_GB_MONTH,
            0.08));

    public enum Item {
        ACTIVE_CPU_HOUR,
        MEMORY_GB_HOUR,
        MILLION_CREATIONS,
        INGRESS_GB,
        EGRESS_GB,
        SNAPSHOT_GB_MONTH,
        DRIVE_GB_MONTH;

        public String label() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }
    }

    /** @param given by label */
    public static Prices parse(Map<String, String> given) {
        Map<Item, Double> amounts = new EnumMap<>(Item.class);
        for (Item item : Item.values()) {
            String text = given.getOrDefault(item.label(), "0");
            if (!text.matches("\\d{1,12}(\\.\\d{1,12})?|\\.\\d{1,12}")) {
                throw new IllegalArgumentException(
                        item.label() + " must be a plain number with a decimal point, such as 0.128");
            }
            amounts.put(item, Double.parseDouble(text));
        }
        return new Prices(amounts);
    }

    /** @param cpuHours those that are charged for */
    double cost(Usage usage, double cpuHours) {
        return amounts.entrySet().stream()
                .mapToDouble(price -> price.getValue()
                        * switch (price.getKey()) {
                            case ACTIVE_CPU_HOUR -> cpuHours;
                            case MEMORY_GB_HOUR -> usage.memoryGbHours();
                            case MILLION_CREATIONS -> usage.creations() / 1e6;
                            case INGRESS_GB -> usage.ingressBytes() / Usage.GIGABYTE;
                            case EGRESS_GB -> usage.egressBytes() / Usage.GIGABYTE;
                            case SNAPSHOT_GB_MONTH -> usage.snapshotGbMonths();
                            case DRIVE_GB_MONTH -> usage.driveGbMonths();
                        })
                .sum();
    }
}
